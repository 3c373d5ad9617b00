"""Find the audio in a WAV file, also where a recorder lost power before it finished the header."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from soundscene.audio.identity import name_of, read_at, remembered, size_of
from soundscene.audio.tags import HEAD_BYTES, TAG_STARTS, tag_bytes
from soundscene.errors import AudioError

EXTENSIBLE = 0xFFFE
# What FFmpeg, SoX and arecord write in place of a length when they cannot seek.
OPEN_LENGTHS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)
METADATA_IDS = (
    *(b"LIST", b"id3 ", b"ID3 ", b"bext", b"iXML", b"axml", b"cue ", b"guan", b"wamd", b"smpl"),
    *(b"_PMX", b"JUNK", b"junk", b"PAD ", b"FLLR", b"PEAK", b"cart", b"umid", b"minf", b"RIFF"),
)
TRAILER_BYTES = 2**23
MAX_CHUNKS = 10_000
_CHUNK_ID = re.compile(rb"[ -~]{4}")
_PADDING_OR_TEXT = re.compile(rb"[\0\t\r\n -~]*")


@dataclass(frozen=True)
class WavLayout:
    encoding: int
    channels: int
    sample_rate: int
    bits: int
    block_bytes: int
    bytes_per_second: int
    offset: int
    audio_bytes: int
    claimed_bytes: int | None
    joined_bytes: int  # of another WAV file, appended to this one


class _Chunk(NamedTuple):
    id: bytes
    body: int
    length: int
    end: int


def is_wav(file: BinaryIO) -> bool:
    head = read_at(file, 0, 12)
    return head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and head[8:] == b"WAVE"


@remembered(files=64)
def wav_layout(file: BinaryIO) -> WavLayout:
    name = name_of(file.name)
    if read_at(file, 0, 4) == b"RIFX":
        raise AudioError(f"{name} is a big-endian WAV file. Convert it to ordinary WAV or FLAC.")
    chunks = _header_chunks(file)
    form = read_at(file, chunks[b"fmt "].body, 26) if b"fmt " in chunks else b""
    if b"data" not in chunks or len(form) < 16:
        raise AudioError(f"{name} has a damaged WAV header, and no audio. Copy or export it again.")
    encoding, channels, rate, bytes_per_second, block, bits = struct.unpack_from("<HHIIHH", form)
    if encoding == EXTENSIBLE:
        encoding = int.from_bytes(form[24:], "little")
    _, offset, length, _ = chunks[b"data"]
    claimed = None if length in OPEN_LENGTHS else length
    if claimed is None and b"ds64" in chunks:
        claimed = int.from_bytes(read_at(file, chunks[b"ds64"].body + 8, 8), "little")
    end = _audio_end(file, offset, claimed)
    after = _chunks(file, _past_padding(file, end, end - offset))
    joined = next((size_of(file) - chunk.body + 8 for chunk in after if chunk.id == b"RIFF"), 0)
    return WavLayout(
        encoding,
        channels,
        rate,
        bits,
        block,
        bytes_per_second,
        offset,
        end - offset,
        claimed,
        joined,
    )


def _chunks(file: BinaryIO, offset: int) -> Iterator[_Chunk]:
    """The chunks and tags from `offset` on, for as long as they look like any."""
    for _ in range(MAX_CHUNKS):
        head = read_at(file, offset, HEAD_BYTES)
        if length := tag_bytes(head):
            chunk = _Chunk(b"id3 ", offset, length, offset + length)
        elif len(head) >= 8 and _CHUNK_ID.match(head):
            length = int.from_bytes(head[4:8], "little")
            end = _past_padding(file, offset + 8 + length, length)
            chunk = _Chunk(head[:4], offset + 8, length, end)
        else:
            return
        yield chunk
        offset = chunk.end


def _header_chunks(file: BinaryIO) -> dict[bytes, _Chunk]:
    chunks = {}
    for chunk in _chunks(file, 12):
        chunks[chunk.id] = chunk
        if {b"fmt ", b"data"} <= chunks.keys():
            break
    return chunks


def _past_padding(file: BinaryIO, offset: int, length: int) -> int:
    # Not every writer pads a chunk of odd length, as the format demands.
    return offset + 1 if length % 2 and not read_at(file, offset, 1).isalpha() else offset


def _audio_end(file: BinaryIO, offset: int, claimed: int | None) -> int:
    size = size_of(file)
    if claimed is not None and offset + claimed <= size:
        after = _past_padding(file, offset + claimed, claimed)
        if _is_metadata(file, after) or _is_filler(file, after):
            return offset + claimed
    start = max(offset, size - TRAILER_BYTES)
    tail = read_at(file, start, TRAILER_BYTES)
    end = size
    for marker in METADATA_IDS + TAG_STARTS:
        found = tail.find(marker, 0, end - start)
        while found >= 0 and not _chunks_reach_end(file, start + found):
            found = tail.find(marker, found + 1, end - start)
        end = end if found < 0 else start + found
    return end


def _is_metadata(file: BinaryIO, offset: int) -> bool:
    head = read_at(file, offset, HEAD_BYTES)
    return head[:4] in METADATA_IDS or tag_bytes(head) > 0 or _chunks_reach_end(file, offset)


def _is_filler(file: BinaryIO, offset: int) -> bool:
    rest = read_at(file, offset, 2**16)
    return len(rest) < 8 or (len(rest) < 2**16 and bool(_PADDING_OR_TEXT.fullmatch(rest)))


def _chunks_reach_end(file: BinaryIO, offset: int) -> bool:
    """Whether chunks and tags run from here to the end of the file, which audio never does."""
    end = max((chunk.end for chunk in _chunks(file, offset)), default=offset)
    return 0 <= end - size_of(file) <= 1
