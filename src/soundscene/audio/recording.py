"""Open a file or an array as a stream of blocks."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from soundscene.audio.audiomoth import TriggeredDecoder, is_triggered
from soundscene.audio.channels import Channel, channel_rows, check_rows
from soundscene.audio.decoder import BLOCK_SAMPLES, Decoder
from soundscene.audio.file_view import FileView
from soundscene.audio.identity import File, is_file, open_file, reading
from soundscene.audio.joins import split_joined
from soundscene.audio.riff import guano_fields, is_wav, wav_layout
from soundscene.audio.samples import ARRAY_NAME, as_samples, check_channels, checked_rate
from soundscene.audio.wav import WavDecoder, header_problems, is_uncompressed
from soundscene.errors import AudioError
from soundscene.files import PathLike


@dataclass(frozen=True)
class Picked:
    """A source of which only some channels are read. `pick_channels` makes one."""

    source: "Source"
    rows: Sequence[int]


Source = File | np.ndarray | Picked


@dataclass(frozen=True)
class AudioInfo:
    sample_rate: int
    channels: int
    frames: int
    seconds: float
    warning: str | None


class Recording:
    """Audio that is being read. `frames` is how far reading has come, counted from its start.

    `surround` says that there are more than two channels, and that the first are left and right.
    """

    def __init__(self, decoder: Decoder, name: str, file: FileView | None = None) -> None:
        self._decoder, self._file = decoder, file
        self._rows: list[int] | None = None
        self.name = name
        self.sample_rate, self.channels = decoder.sample_rate, decoder.channels
        self.surround, self.seekable_seconds = decoder.surround, decoder.seekable_seconds
        self.frames = 0

    @cached_property
    def metadata(self) -> dict[str, str]:
        """As `read_metadata` gives it."""
        return _metadata(self._file) if self._file else {}

    @property
    def problems(self) -> list[str]:
        return self._decoder.problems

    @property
    def warning(self) -> str | None:
        """One line on what could not be read. It is complete once the blocks have been read."""
        return f"{self.name} {' It '.join(self.problems)}" if self.problems else None

    @property
    def has_gaps(self) -> bool:
        """Whether zeros stand in for audio that was lost, or that the recorder left out."""
        return self._decoder.has_gaps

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
                    yield block if self._rows is None else block[self._rows]
                if stop is not None and self.frames >= stop:
                    return

    def was_read(self, frames: int, problems: list[str]) -> None:
        """Take what another reader of the same file found at its end."""
        self.frames, self._decoder.problems = frames, problems

    def keep(self, rows: Sequence[int]) -> None:
        """Give only these channels from now on, counted from 0."""
        check_rows(rows, self.channels, self.name)
        self._rows = [row if self._rows is None else self._rows[row] for row in rows]
        self.channels, self.surround = len(rows), False


def pick_channels(source: Source, channel: Channel) -> Source:
    """The source with one channel, or two as left and right, counted from 1. None picks none."""
    rows = channel_rows(channel)
    return Picked(source, rows) if rows else source


def path_of(source: Source) -> str | None:
    """The path that a source was given by, if any."""
    if isinstance(source, Picked):
        return path_of(source.source)
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def anchored(source: Source) -> Source:
    """With an absolute path, for a cluster's workers, which have a working folder of their own."""
    if isinstance(source, Picked):
        return Picked(anchored(source.source), source.rows)
    return os.path.abspath(source) if isinstance(source, str | os.PathLike) else source


def is_source(audio: object) -> bool:
    """Whether this is one recording. Bytes and file objects can be iterated like a list of many."""
    return is_file(audio) or isinstance(audio, np.ndarray | Picked)


@contextmanager
def open_audio(source: Source, *, sample_rate: int | None = None) -> Iterator[Recording]:
    """Open a file, whose content decides its format and rate, or an array at `sample_rate`.

    A file is given by its path, its bytes or a binary file object, which is left open.
    """
    if isinstance(source, Picked):
        with open_audio(source.source, sample_rate=sample_rate) as recording:
            recording.keep(source.rows)
            yield recording
    elif isinstance(source, np.ndarray) or not is_file(source):
        yield Recording(_ArrayDecoder(source, sample_rate), ARRAY_NAME)
    else:
        with open_file(source) as file, ExitStack() as stack:
            with reading(file.name):
                decoder = stack.enter_context(_decoder(file))
            yield Recording(decoder, file.name, file)


def probe(path: PathLike) -> AudioInfo:
    """What a file holds, found by decoding all of it: headers are often wrong about length."""
    with open_audio(path) as recording:
        frames = sum(block.shape[1] for block in recording.blocks())
        rate = recording.sample_rate
        return AudioInfo(rate, recording.channels, frames, frames / rate, recording.warning)


def read_metadata(path: PathLike) -> dict[str, str]:
    """Tags under FFmpeg's names, the header's `duration`, and GUANO's fields as `guano:NAME`."""
    with open_file(path) as file:
        return _metadata(file)


def _metadata(file: FileView) -> dict[str, str]:
    from soundscene.audio.container import read_tags

    with reading(file.name):
        guano = guano_fields(file) if is_wav(file) else {}
        return read_tags(file) | {f"guano:{name}": value for name, value in guano.items()}


def _decoder(file: FileView) -> AbstractContextManager[Decoder]:
    if not file.size:
        raise AudioError(f"{file.name} is empty (0 bytes). Copy or record it again.")
    parts = split_joined(file)
    if len(parts) == 1:
        return _single_decoder(file)
    from soundscene.audio.joined import JoinedDecoder

    return nullcontext(JoinedDecoder(parts, _single_decoder))


def _single_decoder(file: FileView) -> AbstractContextManager[Decoder]:
    layout = wav_layout(file) if is_wav(file) else None
    if layout and is_uncompressed(layout):
        decoder = TriggeredDecoder if is_triggered(file, layout) else WavDecoder
        return nullcontext(decoder(file, layout))
    # Imported late: loading FFmpeg takes longer than classifying a short WAV file.
    from soundscene.audio.container import compressed_decoder

    if layout is None:
        return compressed_decoder(file, [])
    audio = file.part(0, layout.offset + layout.audio_bytes)
    return compressed_decoder(audio, header_problems(layout, layout.bytes_per_second))


class _ArrayDecoder:
    surround = has_gaps = False
    seekable_seconds = 0.0

    def __init__(self, array: Any, sample_rate: int | None) -> None:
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
