"""Read and write uncompressed WAV: straight from the bytes, so a seek is exact and free."""

import wave
from collections.abc import Iterator

import numpy as np

from soundscene.audio.decoder import BLOCK_SAMPLES, cut_short, duration
from soundscene.audio.file_view import FileView
from soundscene.audio.riff import WavLayout
from soundscene.audio.samples import (
    as_samples,
    check_channels,
    check_values,
    checked_rate,
    to_float,
)
from soundscene.errors import AudioError
from soundscene.files import PathLike, writing

INTEGER, FLOAT = 1, 3
LEFT_AND_RIGHT = 0b11
_TYPES = {
    INTEGER: {1: "u1", 2: "<i2", 3: "<i4", 4: "<i4", 8: "<i8"},
    FLOAT: {4: "<f4", 8: "<f8"},
}


class WavDecoder:
    def __init__(self, file: FileView, layout: WavLayout) -> None:
        self._file, self._offset, self._name = file, layout.offset, file.name
        self.sample_rate = checked_rate(layout.sample_rate, self._name)
        self.channels = layout.channels
        check_channels(self.channels, self._name)
        self.surround = self.channels > 2 and layout.speakers & LEFT_AND_RIGHT == LEFT_AND_RIGHT
        self.has_gaps = False
        width, spare = divmod(layout.block_bytes, self.channels)
        needed = -(-layout.bits // 8)
        self._width = width if not spare and needed <= width <= 2 * needed - 2 else needed
        if self._width not in _TYPES[layout.encoding]:
            raise AudioError(
                f"{self._name} is a WAV file with {layout.bits}-bit samples. "
                "Convert it to 16, 24 or 32 bits."
            )
        self._type = np.dtype(_TYPES[layout.encoding][self._width])
        self._frame_bytes = self._width * self.channels
        self._frames = layout.audio_bytes // self._frame_bytes
        self.seekable_seconds = self._frames / self.sample_rate
        self.problems = header_problems(layout, self._frame_bytes * self.sample_rate)

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        step = BLOCK_SAMPLES // self.channels
        for first in range(min(start, self._frames), self._frames, step):
            yield first, self._block(first, min(step, self._frames - first))
        yield self._frames, np.empty((self.channels, 0), np.float32)

    def _block(self, first: int, frames: int) -> np.ndarray:
        # A 24-bit sample is read as 32 bits that begin a byte early; that byte is then cleared.
        early = self._type.itemsize - self._width
        size = frames * self._frame_bytes + early
        raw = self._file.read_at(self._offset + first * self._frame_bytes - early, size)
        if len(raw) < size:
            raise AudioError(f"{self._name} shrank while it was read. Try again.")
        values: np.ndarray = np.ndarray(
            (self.channels, frames), self._type, raw, strides=(self._width, self._frame_bytes)
        )
        samples = to_float(np.bitwise_and(values, -256, order="C") if early else values)
        if self._type.kind == "f":
            check_values(samples, self._name)
        return samples


def is_uncompressed(layout: WavLayout) -> bool:
    return layout.encoding in _TYPES


def header_problems(layout: WavLayout, bytes_per_second: int) -> list[str]:
    """How the audio that is there differs from what the header says."""

    def amount(size: int) -> str:
        return duration(size / bytes_per_second) if bytes_per_second else f"{size:,} bytes"

    problems = []
    found, claimed = layout.audio_bytes, layout.claimed_bytes
    if claimed is not None and claimed > found:
        problems.append(cut_short(amount(claimed - found), amount(claimed)))
    elif claimed is not None and claimed < found:
        problems.append(
            f"has an unfinished header, which says {amount(claimed)}: "
            f"all {amount(found)} in the file were read."
        )
    return problems


def write_wav(path: PathLike, samples: np.ndarray, sample_rate: int) -> None:
    """Write (frames,) or (channels, frames) as 16-bit WAV, clipping at full scale."""
    samples = as_samples(samples)
    steps = np.clip(np.rint(samples.T * 32768), -32768, 32767).astype(np.int16)
    with writing(path), open(path, "wb") as file, wave.open(file, "wb") as out:
        out.setnchannels(len(samples))
        out.setsampwidth(2)
        out.setframerate(sample_rate)
        out.writeframes(steps.tobytes())
