"""The stretches of a file that FFmpeg is given. It would believe a WAV's header, and fail where files were joined."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO, Literal

SCAN_BYTES = 1 << 20
# How a file starts, and so does each that was joined to it. The last is Windows Media.
OPENINGS = (b"OggS\0\2", b"fLaC\0\0\0\x22", b"#!AMR\n", b"#!AMR-WB\n", bytes.fromhex("3026b2758e66cf11a6d900aa"))
OGG_HEADER, LARGEST_OGG_PAGE = 27, 65307
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
CHUNK_NAME = re.compile(rb"\w[\w -]{3}")
# Fewer stray bytes after a WAV's samples are no sign of a stale length.
STRAY_BYTES = 1024
# Programs that stream WAV give a length of 2 or 4 GB, or nearly.
OPEN_LENGTHS = range(0x7F000000, 0x80001000), range(0xFF000000, 1 << 32)


@dataclass
class Part:
    """Reads as a file of its own. `mended` stands for its first bytes; `is_cut` says that its end is missing."""

    file: BinaryIO
    start: int
    end: int
    is_cut: bool = False
    mended: bytes = b""
    is_wav: bool = False
    name: str = ""
    position: int = 0

    def read(self, size: int) -> bytes:
        content = _bytes_at(self.file, self.start + self.position, min(size, self.end - self.start - self.position))
        mended = self.mended[self.position : self.position + len(content)]
        self.position += len(content)
        return mended + content[len(mended) :]

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.end - self.start)[whence])
        return self.position

    def tell(self) -> int:
        return self.position


def _bytes_at(file: BinaryIO, start: int, size: int) -> bytes:
    if size <= 0:
        return b""
    file.seek(start)
    return file.read(size)


def parts_of(file: BinaryIO) -> list[Part]:
    size, head = file.seek(0, io.SEEK_END), _bytes_at(file, 0, 12)
    if head[:4] + head[8:] in (b"RIFFWAVE", b"RF64WAVE", b"RIFXWAVE", b"FORMAIFF", b"FORMAIFC"):
        return [replace(part, is_wav=head[8:] == b"WAVE") for part in _chunked_parts(file, size, head[:4])]
    if (stated := _stated_size(_bytes_at(file, 0, 1 << 16))) > size:
        return [Part(file, 0, size, not any(stated in lengths for lengths in OPEN_LENGTHS))]
    opening = next(filter(head.startswith, OPENINGS), None)
    starts = [0, *(_places(file, size, opening) if opening else _later_mp4s(file) if head[4:8] == b"ftyp" else [])]
    if not head.startswith(b"OggS"):
        return [Part(file, *span) for span in pairwise([*starts, size])]
    # The first pages of a video's picture and sound follow each other.
    followers = {_ogg_page_end(file, start) for start in starts}
    spans = pairwise([*(start for start in starts if start not in followers), size])
    return [Part(file, start, end, _ends_inside_a_page(file, end)) for start, end in spans]


def _stated_size(head: bytes) -> int:
    """Of AVI and Windows Media, for which FFmpeg fits the length to the file."""
    if head.startswith(b"RIFF"):
        return int.from_bytes(head[4:8], "little")
    at = head.find(ASF_PROPERTIES)
    return int.from_bytes(head[at + 40 : at + 48], "little") if at > 0 else 0


def _places(file: BinaryIO, size: int, marker: bytes) -> Iterator[int]:
    for start in range(0, size, SCAN_BYTES):
        content, at = _bytes_at(file, start, SCAN_BYTES + len(marker) - 1), -1
        while (at := content.find(marker, at + 1)) >= 0:
            if start + at:
                yield start + at


def _later_mp4s(file: BinaryIO) -> Iterator[int]:
    at = 0
    while (length := int.from_bytes((box := _bytes_at(file, at, 16))[:4])) and box[4:8].isalpha():
        if at and box[4:8] == b"ftyp":
            yield at
        at += max(8, int.from_bytes(box[8:]) if length == 1 else length)


def _ogg_page_end(file: BinaryIO, start: int) -> int:
    header = _bytes_at(file, start, OGG_HEADER + 255).ljust(OGG_HEADER, b"\0")
    count = header[OGG_HEADER - 1]
    return start + OGG_HEADER + count + sum(header[OGG_HEADER : OGG_HEADER + count])


def _ends_inside_a_page(file: BinaryIO, end: int) -> bool:
    """The flag for a last page proves nothing: voice messages often lack it."""
    start = max(0, end - LARGEST_OGG_PAGE)
    last = _bytes_at(file, start, end - start).rfind(b"OggS\0")
    return last < 0 or _ogg_page_end(file, start + last) > end


def _chunks(file: BinaryIO, at: int, order: Literal["little", "big"]) -> Iterator[tuple[bytes, int, int]]:
    """Each one's name, and the start and length of its content."""
    while len(header := _bytes_at(file, at, 8)) == 8:
        length = int.from_bytes(header[4:], order)
        yield header[:4], at + 8, length
        at += 8 + length + length % 2


def _chunked_parts(file: BinaryIO, size: int, magic: bytes, start: int = 0) -> Iterator[Part]:
    """WAV and AIFF. The samples run to the end of the file, unless other chunks or tags follow them."""
    order: Literal["little", "big"] = "little" if magic in (b"RIFF", b"RF64") else "big"
    while start < size:
        found = next((chunk for chunk in _chunks(file, start + 12, order) if chunk[0] in (b"data", b"SSND")), None)
        if not found:
            yield Part(file, start, size)
            return
        _, first, length = found
        if magic == b"RF64":
            length = int.from_bytes(_bytes_at(file, start + 28, 8), "little")
        end = first + length
        following, is_true = _after_samples(file, size, end, order) if end <= size else (size, False)
        is_cut = end > size and not any(length in lengths for lengths in OPEN_LENGTHS)
        if is_true and length:
            yield Part(file, start, following if magic == b"FORM" else end)
        else:
            header = bytearray(_bytes_at(file, start, first - start))
            header[4:8], header[-4:] = (min(following - at, 0xFFFFFFFF).to_bytes(4, order) for at in (start + 8, first))
            yield Part(file, start, following, is_cut, bytes(header))
        start = following


def _after_samples(file: BinaryIO, size: int, end: int, order: Literal["little", "big"]) -> tuple[int, bool]:
    """Where a joined file starts, if any does, and whether the samples do stop at `end`."""
    # Not every writer pads a chunk to an even length.
    for at in (end, end + 1):
        if _bytes_at(file, at, 8).startswith((b"ID3\2", b"ID3\3", b"ID3\4", b"APETAGEX")):
            return size, True
        has_chunks = False
        for name, first, length in _chunks(file, at, order):
            if name in (b"RIFF", b"FORM"):
                return first - 8, True
            if not CHUNK_NAME.fullmatch(name) or first + length > size:
                break
            has_chunks = True
        if has_chunks:
            return size, True
    return size, size - end < STRAY_BYTES
