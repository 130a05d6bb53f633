"""The folder of `polyspot transcribe --out`, where only our own unedited transcript of that audio is replaced."""

import fcntl
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from local.model.audio.recordings import Recording
from local.model.printing.names import note
from utils.files import replacing

# A line for each transcript that was written here: the digest of its audio and its text.
LEDGER, LEDGER_HEADER = ".polyspot-transcripts", "# polyspot transcripts, format 1"


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()


class OutFolder:
    def __init__(self, folder: Path, suffix: str, overwrite: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.suffix, self.overwrite = folder, suffix, overwrite
        self.refused = 0
        self._audio: dict[Recording, str] = {}
        self._ours = set((folder / LEDGER).read_text().splitlines()) if (folder / LEDGER).exists() else set()

    def _entry(self, recording: Recording, transcript: Path) -> str:
        """By content, since a recorder gives new audio an old name."""
        if recording not in self._audio:
            self._audio[recording] = (
                _digest(recording.path) if os.access(recording.path, os.R_OK) and recording.path.is_file() else "absent"
            )
        return f"{self._audio[recording]} {recording.channel} {_digest(transcript)}"

    def _path(self, recording: Recording) -> Path:
        return self.folder / f"{recording.name}.{self.suffix}"

    def _has_room(self, recording: Recording) -> bool:
        path = self._path(recording)
        if len(os.fsencode(path.name)) > os.pathconf(self.folder, "PC_NAME_MAX"):
            note(f"{recording.path}: its transcript's name would be too long: give the audio a shorter one")
        elif (
            self.overwrite
            or not os.path.lexists(path)
            or (path.is_file() and self._entry(recording, path) in self._ours)
        ):
            return True
        else:
            cause = f"it is not this command's unedited transcript of {recording.path}"
            note(f"{path} is kept, since {cause}: name another --out, or give --overwrite true")
        self.refused += 1
        return False

    def with_room(self, recordings: Iterable[Recording]) -> list[Recording]:
        """Those whose transcripts may be written. The others are named at once."""
        return list(filter(self._has_room, recordings))

    def write(self, recording: Recording, pieces: Iterable[str]) -> None:
        text = "".join(pieces).encode()
        with (self.folder / LEDGER).open("a") as ledger:
            fcntl.flock(ledger, fcntl.LOCK_EX)
            # Recognition took time, in which a person or another call may have written there.
            if self._has_room(recording):
                with replacing(self._path(recording)) as temporary:
                    temporary.write_bytes(text)
                    header = [LEDGER_HEADER] * (not os.fstat(ledger.fileno()).st_size)
                    print(*header, self._entry(recording, temporary), sep="\n", file=ledger, flush=True)
