"""A file's packets of sound, with their true times also after a stretch that was lost."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

import av
from av.container import InputContainer

from utils.media.parts import Part

type Packet = av.Packet[av.AudioStream]

# With no protocol, a playlist can open no other file and no address.
OPTIONS = {"protocol_whitelist": "none", "max_probe_packets": "1"}
FRAME_START, LARGEST_FRAME = re.compile(rb"\0{0,8}\xff([\xe0-\xfe].)", re.DOTALL), 2900
TAG = re.compile(rb"ID3[\2-\4]\0.(?P<size>[\0-\x7f]{4})|\ATAG|APETAGEX", re.DOTALL)
TAG_HEADER = 10
MPEG_TICKS = 14_112_000  # to the second


def open_container(part: Part) -> InputContainer:
    # FFmpeg searches a WAV's first packet for other codings, slowly, so only long files get long packets.
    packet_size = min(max((part.end - part.start) >> 7, 1 << 11), 1 << 16)
    options = OPTIONS | ({"ignore_length": "1", "max_size": str(packet_size)} if part.is_wav else {})
    container = av.open(replace(part), "r", container_options=options)
    if container.format.name != "aac":
        return container
    # Its parser would hide where bytes were passed over.
    container.close()
    return av.open(replace(part), "r", "aac", container_options=OPTIONS | {"fflags": "noparse"})


def demux(container: InputContainer, *streams: av.stream.Stream) -> Iterator[Packet]:
    """Goes on after damage, for as long as that gets further into the file."""
    failed_at = -1
    while True:
        try:
            yield from (packet for packet in container.demux(*streams) if packet.size)  # type: ignore[misc]
            return
        except av.FFmpegError:
            if failed_at >= (failed_at := container.file.file.tell()):
                return


def certain_ticks(container: InputContainer, part: Part) -> int | None:
    """The length where it needs no decoding: that of plain samples, or of Ogg pages that all pass their checksums."""
    stream = container.streams[0]
    if part.is_cut or len(container.streams) > 1 or not isinstance(stream, av.AudioStream) or not stream.codec_context:
        return None
    codec = stream.codec_context
    if part.is_wav and codec.name.startswith("pcm_") and part.end < 1 << 32:
        return stream.duration
    if container.format.name != "ogg" or codec.name not in ("opus", "vorbis") or stream.start_time:
        return None
    end = None
    for packet in demux(container):
        if packet.pts is None or end not in (None, packet.pts):
            return None
        end = packet.pts + (packet.duration or 0)
    skipped = int.from_bytes((codec.extradata or b"")[10:12], "little") if codec.name == "opus" else 0
    ticks = (stream.duration or 0) - skipped
    return ticks if 0 < ticks <= (end or 0) else None


def timed_by_page(packets: Iterable[Packet], tolerance: float) -> Iterator[Packet]:
    """An Ogg page gives the time of its end. FFmpeg counts on from the page before, even if some were lost between."""
    held: list[Packet] = []
    for _, group in groupby(packets, lambda packet: packet.pos):
        page = list(group)
        if held and (last := held[-1].pts) is not None and (first := page[0].pts) is not None:
            gap = first - last - (held[-1].duration or 0)
            for packet in held if gap * page[0].time_base > tolerance else []:
                packet.pts = packet.dts = (packet.pts or 0) + gap
        yield from held
        held = page
    if held and (stream := held[-1].stream) and stream.codec_context.name == "vorbis":
        # FFmpeg trims a file of one page wrongly. A copy of the last packet comes without its order to trim.
        untrimmed: Packet = av.Packet(bytes(held[-1]))  # type: ignore[assignment]
        untrimmed.pts, untrimmed.duration, untrimmed.time_base = held[-1].pts, held[-1].duration, held[-1].time_base
        held[-1] = untrimmed
    yield from held


@cache
def _mpeg_ticks(second_byte: int, third_byte: int) -> int:
    """A frame's length, by its header: FFmpeg's lags behind a change of rate. AAC has no layer, and gets 0."""
    version, layer = second_byte >> 3 & 3, second_byte >> 1 & 3
    rate = (44100, 48000, 32000, 32000)[third_byte >> 2 & 3] // (4, 4, 2, 1)[version]
    return (0, 1152 if version == 3 else 576, 1152, 384)[layer] * MPEG_TICKS // rate


def _whole_frames(packets: Iterable[Packet]) -> Iterator[tuple[Packet, int, int]]:
    """Each with its duration, and the bytes lost before it. The tags between joined files are no loss."""
    end, tag_end = None, -1
    for packet in packets:
        start, size = packet.pos or 0, packet.size
        if start > tag_end and size <= LARGEST_FRAME and (header := FRAME_START.match(packet)):
            yield packet, _mpeg_ticks(*header[1]) or packet.duration or 1, 0 if end is None else max(0, start - end)
            end = start + size
        elif start > tag_end:
            for tag in TAG.finditer(packet):
                length = sum(byte << 7 * place for place, byte in enumerate(reversed(tag["size"] or b"")))
                end, tag_end = None, start + tag.start() + TAG_HEADER + length
                if length:
                    break


def timed_by_size(packets: Iterable[Packet], part: Part, promised: int | None) -> Iterator[Packet]:
    """MP3 and bare AAC have no clock, so lost bytes stand for their share of what the header's length misses.

    Without such a header they stand for as long as that many bytes last elsewhere in the file.
    """
    ticks_a_byte: Callable[[], float] = cache(lambda: _ticks_a_lost_byte(part, promised))
    clock = None
    for packet, duration, lost in _whole_frames(packets):
        clock = (packet.pts or 0) if clock is None else clock
        if lost:
            clock += duration * round(lost * ticks_a_byte() / duration)
        packet.pts = packet.dts = clock
        clock += duration
        yield packet


def _ticks_a_lost_byte(part: Part, promised: int | None) -> float:
    ticks = size = lost_size = 0
    with open_container(part) as container:
        for packet, duration, lost in _whole_frames(demux(container, container.streams.audio[0])):
            ticks, size, lost_size = ticks + duration, size + packet.size, lost_size + lost
    usual, missed = ticks / size, ((promised or 0) - ticks) / lost_size
    # A file that was also cut or joined has a header that tells nothing.
    return missed if usual / 4 < missed < 4 * usual else usual
