"""Find where each file begins, in files that were joined end to end.

Most formats state their own size. Where that accounts for the whole file, nothing is searched.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from soundscene.audio.file_view import LONGEST_MATCH_BYTES, FileView, cached_per_file
from soundscene.audio.tags import past_tags

SLACK_BYTES = 4096  # Writers miscount their headers, and pad their files.
SMALLEST_FILE_BYTES = 128  # An Ogg file begins with a page, smaller than this, for each stream.
MAX_BOXES = 2**20
_ASF = bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")
_BOX_TYPE = re.compile(rb"[ -~\xa9]{4}")


class _Format(NamedTuple):
    start: re.Pattern[bytes]
    size: Callable[[FileView], int | None]


def _number(file: FileView, offset: int, count: int, *, little: bool = False) -> int:
    return int.from_bytes(file.read_at(offset, count), "little" if little else "big")


def _riff_size(file: FileView) -> int | None:
    size = _number(file, 4, 4, little=True)
    if size == 0xFFFFFFFF:
        return None
    end = 8 + size
    while file.read_at(end + 8, 4) == b"AVIX":  # A large AVI goes on in further chunks.
        end += 8 + _number(file, end + 4, 4, little=True)
    return end


def _au_size(file: FileView) -> int | None:
    size = _number(file, 8, 4)
    return None if size == 0xFFFFFFFF else _number(file, 4, 4) + size


def _caf_size(file: FileView) -> int | None:
    end = 8
    for _ in range(MAX_BOXES):
        kind, size = file.read_at(end, 4), _number(file, end + 4, 8)
        if kind == b"caff" or not _BOX_TYPE.fullmatch(kind) or past_tags(file, end) > end:
            return end
        if size >= 2**63:
            break
        end += 12 + size
    return None


def _mp4_size(file: FileView) -> int | None:
    end = 0
    for _ in range(MAX_BOXES):
        size, kind = _number(file, end, 4), file.read_at(end + 4, 4)
        if not _BOX_TYPE.fullmatch(kind) or (end and _format_at(file, past_tags(file, end))):
            return end
        size = _number(file, end + 8, 8) if size == 1 else size
        if size < 8:
            break
        if end + size > file.size and kind not in (b"mdat", b"moov", b"moof"):
            return end  # Any text after the file looks like a very large box.
        end += size
    return None


def _asf_size(file: FileView) -> int | None:
    header = _number(file, 16, 8, little=True)
    data = _number(file, header + 16, 8, little=True)
    if data <= 50:  # A broadcast's data has no size beyond its own header.
        return None
    end = header + data
    while file.read_at(end, 16) != _ASF:
        index = _number(file, end + 16, 8, little=True)
        if not 24 <= index <= file.size - end:
            break
        end += index
    return end


def _matroska_size(file: FileView) -> int | None:
    end = 0
    for _ in ("header", "segment"):
        width = 9 - _number(file, end + 4, 1).bit_length()
        unknown = 2 ** (7 * width) - 1
        size = _number(file, end + 4, width) & unknown
        if size == unknown:
            return None
        end += 4 + width + size
    return end


def _unstated(file: FileView) -> None:
    return None


_FORMATS = [
    _Format(re.compile(start, re.DOTALL), size)
    for start, size in (
        (rb"RIFF....(?:WAVE|AVI )", _riff_size),
        (rb"RF64....WAVEds64", lambda file: 8 + _number(file, 20, 8, little=True)),
        (rb"BW64....WAVEds64", lambda file: 8 + _number(file, 20, 8, little=True)),
        (rb"riff\x2e\x91\xcf\x11", lambda file: _number(file, 16, 8, little=True)),
        (rb"FORM....AIF[FC]", lambda file: 8 + _number(file, 4, 4)),
        (rb"\.snd\0\0.{6}\0\0\0", _au_size),
        (rb"caff\0\x01\0\0desc", _caf_size),
        (rb"\0\0\0.ftyp", _mp4_size),
        (re.escape(_ASF), _asf_size),
        (rb"\x1a\x45\xdf\xa3.{1,40}?(?:webm|matroska)", _matroska_size),
        (rb"fLaC[\0\x80]\0\0\x22", _unstated),
        (rb"OggS\0\x02\0{8}", _unstated),
        # The first channels' block of sample 0.
        (rb"wvpk.{12}\0{4}.{5}[\x08-\x0f\x18-\x1f]", _unstated),
    )
]


def stated_size(file: FileView) -> int | None:
    """The size of the file by its own headers, if they tell."""
    format = _format_at(file, 0)
    return format.size(file) if format else None


def split_joined(file: FileView) -> list[FileView]:
    """The files that this one was joined from, or itself alone."""
    return [file.part(start, stop) for start, stop in pairwise([*_starts(file), file.size])]


@cached_per_file(files=256)
def _starts(file: FileView) -> list[int]:
    starts = [0]
    while length := _first_length(file.part(starts[-1], file.size)):
        starts.append(starts[-1] + length)
    return starts


def _first_length(file: FileView) -> int | None:
    """Where a second file begins."""
    start = past_tags(file, 0)
    format = _format_at(file, start)
    if format is None:
        return None
    if size := format.size(file.part(start, file.size)):
        end = past_tags(file, start + size)
        if _format_at(file, end):
            return end
        if abs(file.size - end) < SLACK_BYTES:
            return None
    # The first file may have been cut, so that the second begins anywhere.
    for found in file.find(format.start, start):
        if found - start >= SMALLEST_FILE_BYTES:
            return found
        start = found
    return None


def _format_at(file: FileView, offset: int) -> _Format | None:
    head = file.read_at(offset, LONGEST_MATCH_BYTES)
    return next((format for format in _FORMATS if format.start.match(head)), None)
