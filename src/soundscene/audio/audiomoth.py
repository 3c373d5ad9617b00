"""Put back the quiet stretches that an AudioMoth leaves out of a triggered recording.

In place of each it writes one block of 512 bytes, aligned in the file: 32 samples of ±1 give the
number of such blocks that it stands for, lowest bit first, and zeros follow.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from soundscene.audio.decoder import BLOCK_SAMPLES
from soundscene.audio.file_view import SCAN_BYTES, FileView, cached_per_file
from soundscene.audio.riff import WavLayout, wav_layout
from soundscene.audio.wav import INTEGER, WavDecoder
from soundscene.errors import AudioError

MARK_BYTES, MARK_FRAMES, COUNT_BITS = 512, 256, 32
HEADER_BYTES = 4096
LONGEST_DAYS = 7  # No recording is longer than 4 GiB would be, which at 8 kHz is three days.
_TRIGGERED_NAME = re.compile(r"[\d_]T\.WAV$", re.IGNORECASE)


class Run(NamedTuple):
    """Frames `first` to `stop` of the file, which belong at `position` in the recording."""

    position: int
    first: int
    stop: int


def is_triggered(file: FileView, layout: WavLayout) -> bool:
    if (layout.encoding, layout.channels, layout.bits, layout.offset % 2) != (INTEGER, 1, 16, 0):
        return False
    # Looking takes a pass over the file, which other recorders' files are spared.
    header = file.read_at(0, min(layout.offset, HEADER_BYTES))
    suspect = b"AudioMoth" in header or _TRIGGERED_NAME.search(file.name)
    return bool(suspect) and len(_runs(file)) > 1


class TriggeredDecoder(WavDecoder):
    def __init__(self, file: FileView, layout: WavLayout) -> None:
        super().__init__(file, layout)
        self._runs, self.has_gaps, self.seekable_seconds = _runs(file), True, 0.0
        if self._runs[-1].position > LONGEST_DAYS * 86_400 * self.sample_rate:
            raise AudioError(
                f"{file.name} is a triggered recording whose gaps last more than {LONGEST_DAYS} "
                "days, so it is damaged. Copy it from the card again."
            )

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        skipped = bisect_right(self._runs, start, key=lambda run: run.position) - 1
        reached = self._runs[skipped].position
        for position, first, stop in self._runs[skipped:]:
            for at in range(max(reached, start), position, BLOCK_SAMPLES):
                yield at, np.zeros((1, min(BLOCK_SAMPLES, position - at)), np.float32)
            for at in range(first + max(start - position, 0), stop, BLOCK_SAMPLES):
                yield position + at - first, self._block(at, min(BLOCK_SAMPLES, stop - at))
            reached = position + stop - first
        yield reached, np.empty((1, 0), np.float32)


@cached_per_file(files=64)
def _runs(file: FileView) -> list[Run]:
    layout = wav_layout(file)
    runs, position, first = [], 0, 0
    for offset, blocks in _marks(file.part(0, layout.offset + layout.audio_bytes), layout.offset):
        stop = (offset - layout.offset) // 2
        runs.append(Run(position, first, stop))
        position, first = position + stop - first + blocks * MARK_FRAMES, stop + MARK_FRAMES
    return [*runs, Run(position, first, layout.audio_bytes // 2)]


def _marks(file: FileView, start: int) -> Iterator[tuple[int, int]]:
    """The offset of each block that stands for a gap, and the gap's length in blocks."""
    for base in range(start + -start % MARK_BYTES, file.size, SCAN_BYTES):
        raw = file.read_at(base, SCAN_BYTES)
        rows = np.frombuffer(raw, "<i2", len(raw) // MARK_BYTES * MARK_FRAMES)
        rows = rows.reshape(-1, MARK_FRAMES)
        for row in np.flatnonzero((np.abs(rows[:, 0]) == 1) & (rows[:, -1] == 0)).tolist():
            bits, rest = rows[row, :COUNT_BITS], rows[row, COUNT_BITS:]
            if (np.abs(bits) == 1).all() and (bits == 1).any() and not rest.any():
                count = np.packbits(bits == 1, bitorder="little").tobytes()
                yield base + row * MARK_BYTES, int.from_bytes(count, "little")
