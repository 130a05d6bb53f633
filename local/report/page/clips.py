"""Short snippets of a data directory's audio, as MP3 inside the page."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.report.page.markup import Html, tag
from utils.audio import Samples, utterance_audio
from utils.ctm import Placements
from utils.datadir import read_optional_table, write_table
from utils.files import temporary_folder
from utils.media.encoding import as_mp3

RATE = 16000
LONGEST_SECONDS = 10.0
BIT_RATE = 24000
PEAK = 0.8


class Snippet(NamedTuple):
    """Times count from the start of the recording."""

    recording: str
    start: float
    end: float


class SetAudio:
    def __init__(self, data: Path) -> None:
        self.sources = read_optional_table(data / "wav.scp")
        self.durations = read_optional_table(data / "utt2dur")
        self.placements = Placements(data)

    def of_utterance(self, utterance: str) -> Snippet:
        recording, *_ = self.placements.segments.get(utterance, utterance).split()
        start = self.placements[utterance].offset
        return Snippet(recording, start, start + float(self.durations.get(utterance, 0)))

    def by_side(self) -> dict[tuple[str, int], str]:
        """Hits name a file and a channel, where wav.scp names a recording."""
        places = {utterance: self.placements[utterance] for utterance in self.durations}
        return {(p.file, int(p.channel)): self.of_utterance(u).recording for u, p in places.items()}

    def players(self, snippets: Sequence[Snippet]) -> list[Html]:
        """A button for each snippet's first seconds. Only those are decoded, however long the recording is."""
        known = {str(n): e for n, e in enumerate(snippets) if e.recording in self.sources}
        segments = {n: f"{r} {start} {min(end, start + LONGEST_SECONDS)}" for n, (r, start, end) in known.items()}
        with temporary_folder() as folder:
            write_table(Path(folder, "wav.scp"), {e.recording: self.sources[e.recording] for e in known.values()})
            write_table(Path(folder, "reco2file_and_channel"), self.placements.channels)
            write_table(Path(folder, "segments"), segments)
            in_order = sorted(known, key=known.__getitem__)
            players = {n: _player(audio) for n, audio in utterance_audio(Path(folder), RATE, in_order) if len(audio)}
        silent = tag("button.play", type="button", disabled="", title="The audio is empty, or could not be read")
        return [players.get(str(n), silent) for n in range(len(snippets))]


def _player(samples: Samples) -> Html:
    level = PEAK / max(float(np.abs(samples).max()), 0.02)
    source = "data:audio/mpeg;base64," + base64.b64encode(as_mp3(samples * level, RATE, BIT_RATE)).decode()
    return tag("button.play", type="button", aria_label="Play", data_clip=source)
