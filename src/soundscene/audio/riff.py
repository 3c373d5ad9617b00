"""Find the audio in a WAV file, also where a recorder lost power before it finished the header."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from soundscene.audio.file_view import FileView, cached_per_file
from soundscene.audio.tags import HEAD_BYTES, TAG_STARTS, tag_bytes
from soundscene.errors import AudioError

EXTENSIBLE = 0xFFFE
B_FORMAT = b"\x21\x07\xd3\x11"  # in the encoding's GUID, in an ambisonic .amb file
# What FFmpeg, SoX and arecord write in place of a length when they cannot seek.
OPEN_LENGTHS = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)
METADATA_IDS = (
    *(b"LIST", b"id3 ", b"ID3 ", b"bext", b"iXML", b"axml", b"cue ", b"guan", b"wamd", b"smpl"),
    *(b"_PMX", b"JUNK", b"junk", b"PAD ", b"FLLR", b"PEAK", b"cart", b"umid", b"minf", b"RIFF"),
)
TRAILER_BYTES = 2**23
GUANO_BYTES = 2**20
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
    speakers: int  # a bit for each that has a channel; 0 where the file names none


class _Chunk(NamedTuple):
    id: bytes
    body: int
    length: int
    end: int


def is_wav(file: FileView) -> bool:
    head = file.read_at(0, 12)
    return head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and head[8:] == b"WAVE"


@cached_per_file(files=64)
def wav_layout(file: FileView) -> WavLayout:
    name = file.name
    if file.read_at(0, 4) == b"RIFX":
        raise AudioError(f"{name} is a big-endian WAV file. Convert it to ordinary WAV or FLAC.")
    chunks = _header_chunks(file)
    form = file.read_at(chunks[b"fmt "].body, 32) if b"fmt " in chunks else b""
    if b"data" not in chunks or len(form) < 16:
        raise AudioError(f"{name} has a damaged WAV header, and no audio. Copy or export it again.")
    encoding, channels, rate, bytes_per_second, block, bits = struct.unpack_from("<HHIIHH", form)
    speakers = 0
    if encoding == EXTENSIBLE:
        encoding = int.from_bytes(form[24:26], "little")
        speakers = 0 if form[28:] == B_FORMAT else int.from_bytes(form[20:24], "little")
    _, offset, length, _ = chunks[b"data"]
    claimed = None if length in OPEN_LENGTHS else length
    if claimed is None and b"ds64" in chunks:
        claimed = int.from_bytes(file.read_at(chunks[b"ds64"].body + 8, 8), "little")
    end = _audio_end(file, offset, claimed)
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
        speakers,
    )


def guano_fields(file: FileView) -> dict[str, str]:
    """What a wildlife recorder wrote in its GUANO chunk, which may stand before or after audio."""
    chunk = next((chunk for chunk in _chunks(file, 12) if chunk.id == b"guan"), None)
    text = file.read_at(chunk.body, min(chunk.length, GUANO_BYTES)) if chunk else b""
    lines = (line.partition(":") for line in text.decode(errors="replace").splitlines())
    return {name.strip(): value.strip(" \t\0") for name, colon, value in lines if colon}


def _chunks(file: FileView, offset: int) -> Iterator[_Chunk]:
    """The chunks and tags from `offset` on, for as long as they look like any."""
    for _ in range(MAX_CHUNKS):
        head = file.read_at(offset, HEAD_BYTES)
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


def _header_chunks(file: FileView) -> dict[bytes, _Chunk]:
    chunks = {}
    for chunk in _chunks(file, 12):
        chunks[chunk.id] = chunk
        if {b"fmt ", b"data"} <= chunks.keys():
            break
    return chunks


def _past_padding(file: FileView, offset: int, length: int) -> int:
    # Not every writer pads a chunk of odd length, as the format demands.
    return offset + 1 if length % 2 and not file.read_at(offset, 1).isalpha() else offset


def _audio_end(file: FileView, offset: int, claimed: int | None) -> int:
    size = file.size
    if claimed is not None and offset + claimed <= size:
        after = _past_padding(file, offset + claimed, claimed)
        if _is_metadata(file, after) or _is_filler(file, after):
            return offset + claimed
    start = max(offset, size - TRAILER_BYTES)
    tail = file.read_at(start, TRAILER_BYTES)
    end = size
    for marker in METADATA_IDS + TAG_STARTS:
        found = tail.find(marker, 0, end - start)
        while found >= 0 and not _chunks_reach_end(file, start + found):
            found = tail.find(marker, found + 1, end - start)
        end = end if found < 0 else start + found
    return end


def _is_metadata(file: FileView, offset: int) -> bool:
    head = file.read_at(offset, HEAD_BYTES)
    return head[:4] in METADATA_IDS or tag_bytes(head) > 0 or _chunks_reach_end(file, offset)


def _is_filler(file: FileView, offset: int) -> bool:
    rest = file.read_at(offset, 2**16)
    return len(rest) < 8 or (len(rest) < 2**16 and bool(_PADDING_OR_TEXT.fullmatch(rest)))


def _chunks_reach_end(file: FileView, offset: int) -> bool:
    """Whether chunks and tags run from here to the end of the file, which audio never does."""
    end = max((chunk.end for chunk in _chunks(file, offset)), default=offset)
    return 0 <= end - file.size <= 1
