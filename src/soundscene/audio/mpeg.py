"""Index the frames of an MP3 file.

The format has no container: files are joined with tags between them and cut anywhere. With the
place of every frame known, no tag reaches the decoder, losses can be measured and a seek is exact.
FFmpeg alone is as fast, but puts audio after a hole seconds off and says nothing of a cut.
"""

import re
from array import array
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from soundscene.audio.file_view import FileView, cached_per_file
from soundscene.audio.tags import HEAD_BYTES, past_tags, tag_bytes

DECODER_DELAY = 529
LOST = -1  # the offset of a frame that lay in a damaged stretch
MOST_LOST_SECONDS = 3600  # on the word of a header alone
FRAMES_TO_TRUST = 4  # Other data imitates one header often, but never this many in a row.
SEARCH_BYTES = 2**14
MAX_FRAME_BYTES = 1729
_START = re.compile(rb"\xff(?=[\xe2-\xff])|ID3|APETAGEX")
_LOW_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_KBPS = {  # by (MPEG-1 or not, layer)
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 2): _LOW_KBPS,
    (False, 3): _LOW_KBPS,
}


class FrameFormat(NamedTuple):
    layer: int
    sample_rate: int
    channels: int
    frame_samples: int


@dataclass
class Part:
    """A run of frames of one form: one of the files that were joined."""

    form: FrameFormat
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    claimed_frames: int | None = None
    delay: int = 0
    padding: int = 0
    frame_bytes: int = 0
    claimed_bytes: int | None = None
    holes: dict[int, int] = field(
        default_factory=dict
    )  # the bytes lost before the frame of each index
    lost_frames: int = 0  # those in `offsets` that are LOST
    broken_end_bytes: int = 0

    @property
    def samples(self) -> int:
        # The padding lies at the end that the encoder wrote, which a cut or a join has moved.
        padding = self.padding if self.claimed_frames in (None, len(self.offsets)) else 0
        return max(len(self.offsets) * self.form.frame_samples - self.delay - padding, 0)


@lru_cache(4096)
def parse_header(head: bytes) -> tuple[FrameFormat, int] | None:
    """The form and the length in bytes of the frame that begins with these four bytes."""
    if len(head) < 4 or head[0] != 0xFF or head[1] < 0xE0:
        return None
    version, layer = head[1] >> 3 & 3, 4 - (head[1] >> 1 & 3)
    bitrate, rate = head[2] >> 4, head[2] >> 2 & 3
    if version == 1 or layer not in (2, 3) or bitrate in (0, 15) or rate == 3:
        return None
    sample_rate = (44_100, 48_000, 32_000)[rate] // {3: 1, 2: 2, 0: 4}[version]
    samples = 576 if layer == 3 and version != 3 else 1152
    length = samples * 125 * _KBPS[version == 3, layer][bitrate - 1] // sample_rate
    form = FrameFormat(layer, sample_rate, 1 if head[3] >> 6 == 3 else 2, samples)
    return form, length + (head[2] >> 1 & 1)


@cached_per_file(files=16)
def index_parts(file: FileView) -> list[Part]:
    parts: list[Part] = []
    size, offset = file.size, _next_start(file, past_tags(file, 0))
    leading_bytes = offset - past_tags(file, 0)  # A few are padding, or the rest of a frame.
    while offset < size:
        head = file.read_at(offset, 48)
        header = parse_header(head[:4])
        if header and offset + header[1] <= size:
            _add_frame(parts, file, offset, header[0], head)
            parts[-1].frame_bytes += header[1]
            offset += header[1]
        elif length := tag_bytes(head):
            offset += length
        else:
            offset = _recover(parts, file, offset)
    parts = [part for part in parts if part.offsets]
    if parts and parts[0].claimed_frames is None and leading_bytes > SEARCH_BYTES:
        parts[0].holes = {0: leading_bytes, **parts[0].holes}
    return [_with_lost_frames(part) for part in parts]


def _add_frame(
    parts: list[Part], file: FileView, offset: int, form: FrameFormat, head: bytes
) -> None:
    side_bytes = ((9, 17), (17, 32))[form.frame_samples == 1152][form.channels - 1]
    if head[4 + side_bytes : 8 + side_bytes] in (b"Xing", b"Info"):
        parts.append(_described_part(form, file.read_at(offset + 8 + side_bytes, 144)))
    elif head[36:40] == b"VBRI":
        parts.append(Part(form))
    else:
        if not parts or parts[-1].form != form:
            parts.append(Part(form))
        parts[-1].offsets.append(offset)


def _described_part(form: FrameFormat, info: bytes) -> Part:
    """A part with the length and the gapless trim that an encoder's first, silent frame gives."""
    flags = int.from_bytes(info[:4])
    part = Part(form, claimed_frames=int.from_bytes(info[4:8]) if flags & 1 else None)
    if flags & 3 == 3:
        part.claimed_bytes = int.from_bytes(info[8:12])
    lame = info[4 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if flags >> bit & 1) :]
    if lame[:4] in (b"LAME", b"Lavf", b"Lavc"):
        delay, padding = divmod(int.from_bytes(lame[21:24]), 4096)
        part.delay, part.padding = delay + DECODER_DELAY, max(padding - DECODER_DELAY, 0)
    return part


def _recover(parts: list[Part], file: FileView, offset: int) -> int:
    """Where to go on, after bytes at `offset` that are neither a whole frame nor a tag."""
    if not parts:
        return _next_start(file, offset + 1)
    part = parts[-1]
    last = part.offsets[-1] if part.offsets else offset
    # The last frame may have been cut, so that the next file begins inside it.
    header = parse_header(file.read_at(last, 4))
    follows_frame = header is not None and last + header[1] == offset
    found = _next_start(file, last + 1 if follows_frame else offset + 1)
    if found < offset:
        part.frame_bytes -= offset - last
        offset = part.offsets.pop()
    skipped = file.read_at(offset, min(found - offset, SEARCH_BYTES))
    is_tag = skipped.startswith(b"LYRICSBEGIN") or file.read_at(found, 8) == b"APETAGEX"
    if not is_tag and (skipped.strip(b"\0") or found < file.size):
        part.holes[len(part.offsets)] = part.holes.get(len(part.offsets), 0) + found - offset
    return found


def _with_lost_frames(part: Part) -> Part:
    """With a LOST frame for each one that its holes had held."""
    found = len(part.offsets)
    part.broken_end_bytes = part.holes.pop(found, 0)
    hole_bytes = sum(part.holes.values())
    if not hole_bytes:
        return part
    lost = _lost_frames(part, hole_bytes)
    offsets, copied, bytes_so_far, added = array("q"), 0, 0, 0
    for index, size in part.holes.items():
        bytes_so_far += size
        more = round(lost * bytes_so_far / hole_bytes) - added
        # The damage began inside the frame before it, which would decode as a loud click.
        intact = max(index - 1, copied) if more else index
        offsets += part.offsets[copied:intact] + array("q", [LOST]) * (index - intact + more)
        copied, added = index, added + more
    part.offsets = offsets + part.offsets[copied:]
    part.lost_frames = part.offsets.count(LOST)
    return part


def _lost_frames(part: Part, hole_bytes: int) -> int:
    """Exact from the encoder's count if the file's end is there; else by the mean bit rate."""
    found = len(part.offsets)
    estimate = max(round(hole_bytes * found / part.frame_bytes), 1)
    if part.claimed_frames is None or part.claimed_frames < found:
        return estimate
    missing = part.claimed_frames - found
    absent_bytes = (part.claimed_bytes or 0) - part.frame_bytes - hole_bytes
    in_place = part.claimed_bytes and abs(absent_bytes) <= MAX_FRAME_BYTES
    # Where bytes were taken out, they leave a broken frame; so does a cut, at the end.
    spliced = not part.broken_end_bytes and hole_bytes <= 2 * MAX_FRAME_BYTES * len(part.holes)
    most = estimate + MOST_LOST_SECONDS * part.form.sample_rate // part.form.frame_samples
    return missing if (in_place or spliced) and missing <= most else min(estimate, missing)


def _next_start(file: FileView, offset: int) -> int:
    """The first tag or run of frames from `offset` on, or the end of the file."""
    size = file.size
    for base in range(offset, size, SEARCH_BYTES):
        for match in _START.finditer(file.read_at(base, SEARCH_BYTES + HEAD_BYTES)):
            if _is_start(file, base + match.start(), size):
                return base + match.start()
    return size


def _is_start(file: FileView, offset: int, size: int) -> bool:
    forms = set()
    for _ in range(FRAMES_TO_TRUST):
        head = file.read_at(offset, HEAD_BYTES)
        header = parse_header(head[:4])
        if header is None:
            return offset == size or tag_bytes(head) > 0
        forms.add(header[0])
        offset += header[1]
    return len(forms) == 1
