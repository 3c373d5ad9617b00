"""Open a file or an array as a stream of blocks."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from soundscene.audio.decoder import BLOCK_SAMPLES, Decoder
from soundscene.audio.identity import name_of, open_bytes, reading, size_of
from soundscene.audio.riff import is_wav, wav_layout
from soundscene.audio.samples import ARRAY_NAME, as_samples, check_channels, checked_rate
from soundscene.audio.wav import WavDecoder, header_problems, is_uncompressed
from soundscene.errors import AudioError
from soundscene.files import PathLike

Source = str | os.PathLike[str] | np.ndarray


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    frames: int
    seconds: float
    warning: str | None


class Recording:
    """Audio that is being read. `frames` is how far reading has come, counted from its start."""

    def __init__(
        self, decoder: Decoder, path: PathLike | None = None, problems: list[str] | None = None
    ) -> None:
        self._decoder, self._path, self._problems = decoder, path, problems or []
        self.name = ARRAY_NAME if path is None else name_of(path)
        self.sample_rate, self.channels = decoder.sample_rate, decoder.channels
        self.frames = 0

    @cached_property
    def metadata(self) -> dict[str, str]:
        """The tags of the container and the stream, under FFmpeg's names."""
        if self._path is None:
            return {}
        from soundscene.audio.container import read_tags

        with open_bytes(self._path) as file, reading(self._path):
            return read_tags(file)

    @property
    def warning(self) -> str | None:
        """One line on what could not be read. It is complete once the blocks have been read."""
        problems = self._problems + self._decoder.problems
        return f"{self.name} {' It '.join(problems)}" if problems else None

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """float32 (channels, n), from frame `start` up to frame `stop` or the end."""
        self.frames = 0
        with reading(self.name):
            for position, block in self._decoder.read(start):
                if stop is not None:
                    block = block[:, : max(stop - position, 0)]
                self.frames = position + block.shape[1]
                block = block[:, max(start - position, 0) :]
                if block.size:
                    yield block
                if stop is not None and self.frames >= stop:
                    return


@contextmanager
def open_audio(source: Source, *, sample_rate: int | None = None) -> Iterator[Recording]:
    """Open a file, whose content decides its format and rate, or an array at `sample_rate`."""
    if isinstance(source, str | os.PathLike):
        with ExitStack() as stack:
            with reading(source):
                recording = _open_file(source, stack)
            yield recording
    else:
        yield Recording(_ArrayDecoder(source, sample_rate))


def probe(path: PathLike) -> AudioInfo:
    """What a file holds, found by decoding all of it: headers are often wrong about length."""
    with open_audio(path) as recording:
        frames = sum(block.shape[1] for block in recording.blocks())
        rate = recording.sample_rate
        return AudioInfo(rate, recording.channels, frames, frames / rate, recording.warning)


def _open_file(path: PathLike, stack: ExitStack) -> Recording:
    file = stack.enter_context(open_bytes(path))
    if not size_of(file):
        raise AudioError(f"{name_of(path)} is empty (0 bytes). Copy or record it again.")
    layout = wav_layout(file) if is_wav(file) else None
    if layout and is_uncompressed(layout):
        return Recording(WavDecoder(file, layout), path)
    # Imported late: loading FFmpeg takes longer than classifying a short WAV file.
    from soundscene.audio.container import compressed_decoder

    problems = header_problems(layout, layout.bytes_per_second) if layout else []
    end = layout.offset + layout.audio_bytes if layout else size_of(file)
    return Recording(stack.enter_context(compressed_decoder(file, end)), path, problems)


class _ArrayDecoder:
    def __init__(self, array: np.ndarray, sample_rate: int | None) -> None:
        if sample_rate is None:
            raise AudioError(f"{ARRAY_NAME} has no sample rate. Pass one: sample_rate=48_000.")
        self.sample_rate = checked_rate(sample_rate, ARRAY_NAME)
        self._samples = as_samples(array)
        self.channels = len(self._samples)
        check_channels(self.channels, ARRAY_NAME)
        self.problems: list[str] = []

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        frames, step = self._samples.shape[1], BLOCK_SAMPLES // self.channels
        for first in range(min(start, frames), frames + 1, step):
            yield first, self._samples[:, first : first + step]
