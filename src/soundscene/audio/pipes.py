"""Read audio from a pipe as it arrives."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO

import numpy as np

from soundscene.audio.decoder import LiveDecoder
from soundscene.audio.recording import Recording
from soundscene.audio.samples import check_channels, to_float
from soundscene.errors import AudioError

PIPE_NAME = "Standard input"
READ_BYTES = 2**16


@contextmanager
def open_raw_pipe(pipe: BinaryIO, rate: int, channels: int) -> Iterator[Recording]:
    """Interleaved 16-bit little-endian samples, with no header."""
    check_channels(channels, PIPE_NAME)

    def blocks() -> Iterator[np.ndarray]:
        reader, rest = _PipeReader(pipe), b""
        while chunk := reader.read(READ_BYTES):
            held = rest + chunk
            whole = len(held) - len(held) % (2 * channels)
            rest = held[whole:]
            yield to_float(np.frombuffer(held[:whole], "<i2").reshape(-1, channels).T)

    yield Recording(LiveDecoder(rate, channels, blocks()), PIPE_NAME)


@contextmanager
def open_encoded_pipe(pipe: BinaryIO) -> Iterator[Recording]:
    """Any format that can be read from front to back: WAV, FLAC, MP3, Ogg."""
    import av

    from soundscene.audio.demuxing import open_container
    from soundscene.audio.frames import conform, gather, sample_layout

    try:
        # By default FFmpeg would wait for several seconds of audio, to study them.
        container = open_container(_PipeReader(pipe), max_probe_packets="1", analyzeduration="1")
        frames = container.decode(container.streams.audio[0])
        first = next(frames)
    except (av.FFmpegError, IndexError, StopIteration) as error:
        raise AudioError(
            f"{PIPE_NAME} holds no audio in a format that can be streamed. Send WAV, FLAC, MP3 "
            "or Ogg, or give --rate and --channels for raw 16-bit samples."
        ) from error

    def blocks(rate: int, channels: int) -> Iterator[np.ndarray]:
        # Frame by frame, because gathering them into large blocks would hold the audio back.
        pieces = (piece for frame in chain([first], frames) for piece in gather([frame]))
        try:
            yield from conform(pieces, rate, channels, PIPE_NAME)
        except av.FFmpegError as error:
            raise AudioError(f"{PIPE_NAME} is damaged: {error.strerror}.") from error

    with container:
        rate, channels, surround = sample_layout(first, PIPE_NAME)
        yield Recording(LiveDecoder(rate, channels, blocks(rate, channels), surround), PIPE_NAME)


class _PipeReader:
    """Gives what has arrived, without waiting for more. Ctrl-C is the end of the audio."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._read, self._stopped = getattr(pipe, "read1", pipe.read), False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._stopped else self._read(size)
        except KeyboardInterrupt:  # It could not pass through FFmpeg, which calls this.
            self._stopped = True
            return b""
