"""Measure damaged stretches in formats whose timestamps only count the packets that were found."""

import re
from bisect import bisect_right
from collections.abc import Callable

import av

from soundscene.audio.demuxing import Demuxer, Packet
from soundscene.audio.file_view import FileView
from soundscene.audio.tags import past_tags

HoleMeter = Callable[[Packet, float], float]
"""From each packet that was decoded, and the seconds in it, to the seconds lost just before it."""
Skipped = Callable[[int, int], int]

BARE_FORMATS = ("aac", "ac3", "eac3", "amr", "mp3")
CHUNK_HEAD_BYTES = 8
_AVI_CHUNK = re.compile(rb"\d\d[a-z]{2}|ix\d\d|idx1|JUNK|LIST|RIFF")


def hole_meter(demuxer: Demuxer, stream: av.AudioStream) -> HoleMeter | None:
    """None where the timestamps tell."""
    file = demuxer.file
    if demuxer.format == "avi":
        chunks = _AviChunks(file)
        return _ByIndex(stream, chunks) if has_index(stream) else _BySize(chunks)
    return _BySize(_Frames(file)) if demuxer.format in BARE_FORMATS else None


def has_index(stream: av.AudioStream) -> bool:
    """FFmpeg also lists the few chunks that it has read, so the index must reach the end."""
    entries = stream.index_entries
    return len(entries) > 1 and entries[len(entries) - 1].timestamp >= 0.9 * stream.frames > 0


class _Frames:
    """Gives the damaged bytes before each packet, where only tags may stand between them."""

    def __init__(self, file: FileView) -> None:
        self._file, self._due = file, 0

    def __call__(self, position: int, size: int) -> int:
        due, self._due = self._due, position + size
        return max(position - past_tags(self._file, due), 0) if 0 < due < position else 0


class _AviChunks:
    """Gives the damaged bytes before each packet, where chunks must follow one another."""

    def __init__(self, file: FileView) -> None:
        self._file, self._due = file, 0

    def __call__(self, position: int, size: int) -> int:
        own = position - CHUNK_HEAD_BYTES
        self._due = self._due or own
        while self._due <= own and (length := self._length(self._due)):
            self._due += length
        if self._due >= own or not (length := self._length(own)):
            return 0
        skipped, self._due = own - self._due, own + length
        return skipped

    def _length(self, offset: int) -> int:
        head = self._file.read_at(offset, CHUNK_HEAD_BYTES)
        size = 4 if head[:4] in (b"LIST", b"RIFF") else int.from_bytes(head[4:], "little")
        return CHUNK_HEAD_BYTES + size + size % 2 if _AVI_CHUNK.match(head) else 0


class _ByIndex:
    """An AVI's index has the place and the true time of each chunk."""

    def __init__(self, stream: av.AudioStream, skipped: Skipped) -> None:
        self._entries, self._skipped, self._elapsed_seconds = stream.index_entries, skipped, 0.0
        # It counts bytes where the bit rate is constant, and otherwise frames.
        before, last = (self._entries[len(self._entries) - back] for back in (2, 1))
        step = last.timestamp - before.timestamp
        ticks = last.timestamp + (last.size if step == before.size else step)
        self._tick_seconds = float(stream.frames * (stream.time_base or 0)) / max(ticks, 1)

    def __call__(self, packet: Packet, seconds: float) -> float:
        lost, position = 0.0, packet.pos
        if position and self._skipped(position, packet.size):
            at = bisect_right(self._entries, position, key=lambda entry: entry.pos) - 1
            due = self._entries[max(at, 0)].timestamp * self._tick_seconds
            lost = max(due - self._elapsed_seconds, 0.0)
        self._elapsed_seconds += lost + seconds
        return lost


class _BySize:
    """The bytes that were skipped, at the mean bit rate so far: exact where that is constant."""

    def __init__(self, skipped: Skipped) -> None:
        self._skipped = skipped
        self._first: int | None = None
        self._lost_bytes, self._seconds = 0, 0.0

    def __call__(self, packet: Packet, seconds: float) -> float:
        lost, position = 0.0, packet.pos
        self._first = position if self._first is None else self._first
        if position is not None and (skipped := self._skipped(position, packet.size)):
            self._lost_bytes += skipped
            intact_bytes = position - (self._first or 0) - self._lost_bytes
            frames = skipped / max(intact_bytes, 1) * self._seconds / seconds
            lost = max(round(frames), 1) * seconds
        self._seconds += seconds
        return lost
