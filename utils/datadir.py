"""Kaldi data directories: their tables, and the parts of them that a step can depend on.

Ids are the user's own, so an utterance need not start with its speaker. Tables are sorted by bytes, as Kaldi's are.
"""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from utils.errors import UserError
from utils.files import numbered_lines, write_lines
from utils.stamps import STAMPS, Reads, fingerprint_files

AUDIO_TABLES = ("wav.scp", "segments", "reco2file_and_channel")
UTTERANCE_TABLES = ("text", "utt2spk", "utt2dur", "utt2doc", "utt2lang", "utt2perturbation")
# In data whose quiet recordings are raised, the peak that they are raised to.
LEVEL_FILE = "low_peak"
FEATURE_TABLES = ("feats.scp", "vad.scp", "cmvn.scp", "utt2num_frames", "utt2speech_frames")
# feats.scp can stay the same while its archives change, so features count by who made them, here or elsewhere.
FEATURES_MAKER = (f"{STAMPS}/features.json", "feats.origin")


def read_table(path: Path) -> dict[str, str]:
    """A file of `key value` lines. The value may be empty."""
    table: dict[str, str] = {}
    for number, line in numbered_lines(path):
        key, *value = line.split(maxsplit=1)
        if key in table:
            raise UserError(f"{path}:{number}: the id {key} occurs twice")
        table[key] = value[0].strip() if value else ""
    return table


def read_optional_table(path: Path) -> dict[str, str]:
    return read_table(path) if path.exists() else {}


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))


def merge_tables(parts: Iterable[Path], path: Path) -> None:
    """Join the tables that a step's jobs wrote."""
    write_table(path, {key: value for part in parts for key, value in read_table(part).items()})


def moves_with_work(path: Path) -> bool:
    """Whether a file lies in the data/ of the work directory that we are in, so that tables name it from there."""
    return Path("path.sh").exists() and path.absolute().is_relative_to(Path("data").absolute())


def repeatable_sample[Item](items: Sequence[Item], count: int) -> list[Item]:
    """All of them, if there are no more than that."""
    return random.Random(0).sample(items, min(count, len(items)))


def repeatable_shuffle[Item](items: Sequence[Item]) -> list[Item]:
    return repeatable_sample(items, len(items))


def draw(sizes: Mapping[str, float], total: float) -> set[str]:
    """Utterances at random until their sizes reach the total. A smaller draw is part of a larger one."""
    drawn = set()
    for utterance in repeatable_shuffle(sorted(sizes)):
        if total > 0:
            drawn.add(utterance)
            total -= sizes[utterance]
    return drawn


def read_durations(data: Path) -> dict[str, float]:
    return {utterance: float(seconds) for utterance, seconds in read_table(data / "utt2dur").items()}


def speaker_to_utterances(utt2spk: Mapping[str, str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for utterance in sorted(utt2spk):
        groups.setdefault(utt2spk[utterance], []).append(utterance)
    return {speaker: " ".join(utterances) for speaker, utterances in groups.items()}


def write_tables(data: Path, tables: Mapping[str, Mapping[str, str]]) -> None:
    """Write the tables that have rows, and spk2utt."""
    for name, table in tables.items():
        if table or name in ("utt2spk", "utt2dur"):
            write_table(data / name, table)
    write_table(data / "spk2utt", speaker_to_utterances(tables["utt2spk"]))


def inherit_features(sources: Sequence[Path], data: Path) -> None:
    """Note that the features in `data` are those of other directories, if these have any."""
    settings = {path.read_text() if path.exists() else None for path in (s / "features.json" for s in sources)}
    if len(settings) > 1:
        raise UserError(f"these directories do not have the same features: {' '.join(map(str, sources))}")
    if shared := settings.pop():
        (data / "features.json").write_text(shared)
        levels = {path.read_text() if path.exists() else None for path in (s / LEVEL_FILE for s in sources)}
        if len(levels) == 1 and (level := levels.pop()):
            (data / LEVEL_FILE).write_text(level)
        write_lines(data / "feats.origin", [fingerprint_files(s / name for s in sources for name in FEATURES_MAKER)])


def split_evenly(sizes: Mapping[str, float], parts: int) -> list[Sequence[str]]:
    """Cut the sorted keys into consecutive, non-empty runs of about equal size, one for each job."""
    keys = sorted(sizes)
    left = float(sum(sizes.values()))
    runs: list[Sequence[str]] = []
    start = 0
    for remaining in range(parts, 1, -1):
        end, size = start + 1, sizes[keys[start]]
        while end <= len(keys) - remaining and size + sizes[keys[end]] / 2 < left / remaining:
            end, size = end + 1, size + sizes[keys[end]]
        runs.append(keys[start:end])
        start, left = end, left - size
    return [*runs, keys[start:]]


def audio_files(data: Path) -> Iterator[Path]:
    return (Path(source) for source in read_table(data / "wav.scp").values() if not source.endswith("|"))


# A step names the part that it reads, so that a changed transcript redoes no features and no decoding.
AudioData = Annotated[Path, Reads(*AUDIO_TABLES, "utt2spk", "utt2perturbation", also=audio_files)]
FeatureData = Annotated[Path, Reads(*FEATURES_MAKER, "feats.scp", "utt2spk")]
TranscribedData = Annotated[Path, Reads(*FEATURES_MAKER, "feats.scp", "utt2spk", "text")]
WholeData = Annotated[Path, Reads(*AUDIO_TABLES, *UTTERANCE_TABLES, *FEATURES_MAKER, "feats.scp")]
