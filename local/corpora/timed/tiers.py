"""Timed transcripts as tiers of annotations, and the choice of those that hold what was said."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unicodedata import normalize

from utils.problems import Problems

MAX_PHONE_SECONDS = 0.12
PAUSE_SECONDS, MAX_PHRASE_SECONDS = 0.3, 15
ASK = "files whose transcript tier is not certain: name it with --tier, as in --tier A,B or --tier 'tx@*'"


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])({'|'.join(words.split())})(?![^\W\d_])")


# What linguists, Toolbox, FLEx, SayMore and aligners call their tiers.
TRANSCRIPT = _named(r"transcri\w+ transkri\w+ tx txt text orth\w* ort phrases? utt\w* sentences? speech ipus?")
TRANSLATION = _named(r"transla\w+ transl tradu\w+ übersetz\w+ vertaling\w* překlad\w* перевод\w* terjemah\w* ft\w?")
OTHER = _named(r"""gloss\w* gls ge gn gl lit literal free notes? notas? nt comment\w* remarks? ref id segnum title
    morph\w* mb pos ps msa cf hn phones? phonemes? mau kan syll\w* tones? gest\w* gaze noises? events? silences""")
WORDS = _named(r"words? wd mots?")
# A tier with such a name may be the speech, but is more often its translation.
CONTACT_LANGUAGE = _named("""english eng en spanish español castellano spa es esp french français fra fr portuguese
    português por pt russian rus ru german deutsch deu de chinese mandarin zh indonesian ind malay arabic hindi nepali
    swahili dutch italian japanese pisin tpi bislama trans tr trs""")
# What aligners, Praat and SayMore write on stretches with no words. The second kind are words in some languages.
_NO_WORDS, _PERHAPS_NO_WORDS = {"sp", "<p:>", "#", "_", "%ignore%"}, {"sil", "pau", "silent", "sounding"}


class Annotation(NamedTuple):
    start: float
    end: float | None  # None for the end of the recording
    text: str
    line: int = 0  # where the format has lines that a user would edit


@dataclass
class Tier:
    name: str
    annotations: list[Annotation]
    speaker: str = ""
    kind: str = ""  # ELAN's linguistic type
    is_subdivision: bool = False

    def __post_init__(self) -> None:
        self.name = normalize("NFC", self.name)
        # ELAN has tx@Eva, and the Montreal Forced Aligner "Eva - words".
        named = self.name.partition("@")[2] or "".join(re.findall("(.+) - (?:words|phones)$", self.name))
        self.speaker = self.speaker.strip() or named
        self.speaker = "" if self.speaker.casefold() == "unknown" else self.speaker
        texts = [text for each in self.annotations if (text := each.text.strip())]
        edges = texts[:1] + texts[-1:] if WORDS.search(self.role) else []
        labels = {text for text in _PERHAPS_NO_WORDS if text in edges or texts.count(text) > max(1, len(texts) / 5)}
        labels |= {"", *_NO_WORDS} | ({"sounding"} if "silent" in labels else set())
        self.annotations = [each for each in self.annotations if each.text.strip() not in labels]

    @property
    def role(self) -> str:
        """The name without the speaker's, in small letters."""
        role = re.sub(rf"(?<![^\W_]){re.escape(self.speaker)}(?![^\W_])", "", self.name.partition("@")[0])
        return re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", role).casefold()

    def may_be_transcript(self) -> bool:
        """By its name, its type and the length of its annotations, if it has any."""
        lengths = [each.end - each.start for each in self.annotations if each.end is not None]
        is_phones = len(lengths) > 2 and median(lengths) <= MAX_PHONE_SECONDS
        label = f"{self.role} {self.kind.casefold()}"
        is_other = OTHER.search(self.role if TRANSCRIPT.search(self.role) else label)
        return not (is_phones or is_other or TRANSLATION.search(label))

    def phrases(self) -> Iterator[Annotation]:
        """Words are too short to be utterances, so a tier of them is cut only at pauses."""
        if not WORDS.search(self.role):
            yield from self.annotations
            return
        phrase: Annotation | None = None
        for word in sorted(self.annotations, key=lambda each: each.start):
            if phrase and word.start < min((phrase.end or 0) + PAUSE_SECONDS, phrase.start + MAX_PHRASE_SECONDS):
                phrase = phrase._replace(end=word.end, text=f"{phrase.text} {word.text}")
            else:
                yield from [phrase] if phrase else []
                phrase = word
        yield from [phrase] if phrase else []


class MediaLink(NamedTuple):
    path: str
    offset: float = 0.0  # where in the recording the annotations' time begins


@dataclass
class TimedTranscript:
    """One recording's tiers. Subtitles have no choice of tiers: each is a speaker's."""

    path: Path
    tiers: list[Tier]
    links: list[MediaLink] = field(default_factory=list)
    has_choice: bool = True
    stem: str = ""  # the recording's likely name, where one file transcribes several


def choose_tiers(transcripts: Sequence[TimedTranscript], wanted: str | None, problems: Problems) -> list[list[Tier]]:
    """The tiers to import from each transcript. `wanted` is --tier."""
    chosen = [_selected(transcript, wanted) for transcript in transcripts]
    report = problems.note if any(chosen) else problems.refuse
    lacking = f"files with no text in a tier {wanted}" if wanted else "files with no transcript tier (see --tier)"
    for transcript, tiers in zip(transcripts, chosen, strict=True):
        twins = _same_speech(tiers) if transcript.has_choice else ""
        if not tiers:
            report(lacking + ", not used" * (report == problems.note), transcript.path, _listed(transcript.tiers))
        elif wanted and twins:
            problems.refuse("tiers that annotate the same speech: give --tier only one", transcript.path, twins)
            tiers.clear()
        elif transcript.has_choice and not wanted and (twins or not _is_certain(tiers, transcript.tiers)):
            problems.refuse(ASK, transcript.path, _listed(transcript.tiers))
            tiers.clear()
    return chosen


def _selected(transcript: TimedTranscript, wanted: str | None) -> list[Tier]:
    tiers = [tier for tier in transcript.tiers if tier.annotations]
    return tiers if not transcript.has_choice else _matching(tiers, wanted) if wanted else _candidates(tiers)


def describe_choice(transcripts: Sequence[TimedTranscript], chosen: Sequence[Sequence[Tier]]) -> str:
    pairs = [(each, tiers) for each, tiers in zip(transcripts, chosen, strict=True) if each.has_choice]
    used = Counter(tier.name for _, tiers in pairs for tier in tiers)
    others = Counter(tier.name for each, _ in pairs for tier in each.tiers if tier.annotations) - used
    return f"tiers read: {', '.join(used)}" * bool(used) + f"; not read: {', '.join(others)}" * bool(used and others)


def _matching(tiers: list[Tier], wanted: str) -> list[Tier]:
    """A pattern passes over translations and the like, unless it fits nothing else."""
    names: set[str] = set()
    for pattern in (normalize("NFC", part).strip() for part in (wanted, *wanted.split(","))):
        exact = [tier for tier in tiers if tier.name == pattern]
        folded = pattern.casefold()
        fitting = [t for t in tiers if any(fnmatchcase(t.name.casefold(), p) for p in (folded, f"{folded}@*"))]
        names.update(tier.name for tier in exact or [tier for tier in fitting if tier.may_be_transcript()] or fitting)
    return [tier for tier in tiers if tier.name in names]


def _candidates(tiers: list[Tier]) -> list[Tier]:
    """A transcript's own words are no rival to it."""
    possible = [tier for tier in tiers if tier.may_be_transcript()]
    whole = [tier for tier in possible if not (tier.is_subdivision or WORDS.search(tier.role))]
    return whole if any(TRANSCRIPT.search(tier.role) for tier in whole) else possible


def _is_certain(candidates: list[Tier], tiers: list[Tier]) -> bool:
    """One tier, or one of the same kind for each speaker."""
    roles, speakers = {(tier.role, tier.kind) for tier in candidates}, {tier.speaker for tier in candidates}
    if len(roles) > 1 or len(speakers) < len(candidates) or CONTACT_LANGUAGE.search(candidates[0].role):
        return False
    # Where the transcript's tier has been left empty, the one with text is the translation.
    role = candidates[0].role
    empty = [t for t in tiers if not t.annotations and t.may_be_transcript() and t.role not in (role, "default")]
    return bool(TRANSCRIPT.search(role)) or not empty


def _same_speech(tiers: list[Tier]) -> str:
    """Two people don't start and stop together, and a transcript and its translation do."""
    spans = [(tier.name, {(each.start, each.end) for each in tier.annotations}) for tier in tiers]
    pairs = combinations(spans, 2)
    return next((f"{a} and {b}" for (a, x), (b, y) in pairs if 2 * len(x & y) > min(len(x), len(y))), "")


def _listed(tiers: list[Tier]) -> str:
    """Every name fits on the line: many tiers get no sample of their text."""

    def shown(tier: Tier) -> str:
        sample = f": {tier.annotations[0].text[:25]!r}" if tier.annotations and len(tiers) <= 8 else ""
        return f"{tier.name} ({len(tier.annotations)}{sample})"

    likeliest_first = sorted(tiers, key=lambda tier: not (tier.annotations and tier.may_be_transcript()))
    return ", ".join(map(shown, likeliest_first)) or "it has no text"
