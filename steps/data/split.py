"""A data directory's utterances, shared out among jobs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from steps.lang.formats.symbols import read_word_numbers
from utils.data.perturbation import originals_of
from utils.datadir import read_durations, read_table, speaker_to_utterances, split_evenly, write_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import job_count, q
from utils.words import UNKNOWN


def read_frame_counts(data: Path) -> dict[str, int]:
    return {utterance: int(count) for utterance, count in read_table(data / "utt2num_frames").items()}


@dataclass
class Utterances:
    """What jobs need to know of each utterance. The tables may hold more than the utterances in `frames`."""

    frames: dict[str, int]
    features: dict[str, str]
    speakers: dict[str, str]
    text: dict[str, str]

    @classmethod
    def load(cls, data: Path, lang: Path | None = None) -> Utterances:
        """With a lang directory, the transcripts come too, as its word numbers."""
        if not (data / "feats.scp").exists():
            raise UserError(f"{data} has no features: make them with steps/features.py")
        frames = read_frame_counts(data)
        text = {}
        if lang:
            words = read_word_numbers(lang / "words.txt")
            for utterance, line in read_table(data / "text").items():
                text[utterance] = " ".join(str(words.get(word, words[UNKNOWN])) for word in line.split())
            if missing := frames.keys() - text.keys():
                raise UserError(f"{data}/text lacks {len(missing)} utterances, such as {min(missing)}")
        return cls(frames, read_table(data / "feats.scp"), read_table(data / "utt2spk"), text)

    def only(self, utterances: Iterable[str]) -> Utterances:
        return Utterances({u: self.frames[u] for u in utterances}, self.features, self.speakers, self.text)


@dataclass(frozen=True)
class Split:
    """`folder`/N holds job N's feats.scp, utt2spk, spk2utt and, if there are transcripts, text.int."""

    folder: Path
    nj: int

    def __truediv__(self, name: str) -> str:
        """The current job's file, quoted for its script."""
        return f"{q(self.folder)}/$JOB/{name}"

    def every(self, name: str) -> str:
        """All the jobs' files, quoted for a script."""
        return f"{q(self.folder)}/{{1..{self.nj}}}/{name}"

    def files(self, name: str) -> list[Path]:
        return [self.folder / str(job) / name for job in range(1, self.nj + 1)]

    @classmethod
    def write(cls, utterances: Utterances, folder: Path, nj: int | None, *, by_speaker: bool = True) -> Split:
        """Jobs get equal shares of the audio: in runs of speakers, for their transforms, or else in the ids' order."""
        nj = job_count(nj, len(utterances.frames))
        sizes = {f"{utterances.speakers[u] * by_speaker} {u}": frames for u, frames in utterances.frames.items()}
        for job, keys in enumerate(split_evenly(sizes, nj), 1):
            members = [key.split()[-1] for key in keys]
            tables: dict[str, Mapping[str, str]] = {"feats.scp": utterances.features, "utt2spk": utterances.speakers}
            if utterances.text:
                tables["text.int"] = utterances.text
            for name, table in tables.items():
                write_table(folder / str(job) / name, {u: table[u] for u in members})
            speakers = speaker_to_utterances({u: utterances.speakers[u] for u in members})
            write_table(folder / str(job) / "spk2utt", speakers)
        return cls(folder, nj)


def write_originals(data: Path, folder: Path, nj: int | None) -> int:
    """List in `folder`/N the audio that job N reads: an utterance stands for all its copies. Returns the jobs."""
    durations = read_durations(data)
    seconds: Counter[str] = Counter()
    for utterance, original in originals_of(data, durations).items():
        seconds[original] += round(durations[utterance]) + 1
    nj = job_count(nj, len(seconds))
    for job, originals in enumerate(split_evenly(seconds, nj), 1):
        write_lines(folder / str(job), originals)
    return nj


def write_job_count(folder: Path, nj: int) -> None:
    write_lines(folder / "num_jobs", [nj])


def read_job_count(folder: Path) -> int:
    return int((folder / "num_jobs").read_text())
