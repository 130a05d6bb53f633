"""The record that every importer yields."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Utterance:
    """An utterance as its corpus gives it, before any check. Empty fields are filled in on import."""

    id: str
    audio: Path | str | None  # a file, a wav.scp command, or None where the corpus names neither
    text: str | None  # not yet normalised; None where there is no transcript
    speaker: str = ""
    document: str = ""
    start: float | None = None  # None for a whole recording
    end: float | None = None  # None for the end of the recording
    channel: str = ""
    recording: str = ""
    recording_file: str = ""  # the name that NIST's files give the recording
    origin: str = ""  # the file and line, for messages
    set_name: str = ""  # where one source holds several sets
    stated: float | None = None  # the seconds that the corpus gives a whole recording

    @property
    def seconds(self) -> float:
        """The length, once the import has resolved `end`."""
        return (self.end or 0.0) - (self.start or 0.0)
