"""Live audio as a sample rate and blocks: from a microphone, or from a pipe."""

import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from soundscene.audio.samples import check_channels
from soundscene.errors import AudioError, SoundsceneError, UsageError

log = logging.getLogger(__name__)

PIPE_NAME = "Standard input"
READ_BYTES = 2**16
BLOCK_SECONDS = 0.1
BACKLOG_SECONDS = 60
STALL_SECONDS = 10


class Live(NamedTuple):
    name: str
    sample_rate: int
    blocks: Iterator[np.ndarray]  # (channels, frames)
    surround: bool = False


@contextmanager
def microphone(device: int | str | None, rate: int | None, channels: int | None) -> Iterator[Live]:
    """`device` is a number, or part of a name. By default: its own rate, and up to two channels."""
    sounddevice = _sounddevice()
    waiting: queue.Queue[np.ndarray] = queue.Queue(round(BACKLOG_SECONDS / BLOCK_SECONDS))
    lost = False

    def receive(block: np.ndarray, frames: int, time: object, status: Any) -> None:
        nonlocal lost
        lost = lost or status.input_overflow or waiting.full()
        if not waiting.full():
            waiting.put(block.T.copy())

    def blocks(name: str) -> Iterator[np.ndarray]:
        warned = False
        while True:
            try:
                yield waiting.get(timeout=STALL_SECONDS)
            except queue.Empty:
                raise AudioError(f"{name} has stopped. Check that it is plugged in.") from None
            if lost and not warned:
                warned = True
                log.warning("Audio is being lost, because scoring is too slow. Try a longer --hop.")

    try:
        about = sounddevice.query_devices(device, "input")
        rate = rate or round(about["default_samplerate"])
        stream = sounddevice.InputStream(
            device=device,
            samplerate=rate,
            channels=channels or min(about["max_input_channels"], 2),
            blocksize=round(BLOCK_SECONDS * rate),
            dtype="float32",
            callback=receive,
        )
    except (ValueError, sounddevice.PortAudioError) as error:
        devices = enumerate(sounddevice.query_devices())
        inputs = [f"{n} ({each['name']})" for n, each in devices if each["max_input_channels"]]
        way_out = f"Choose an --input from: {', '.join(inputs)}." if inputs else "Plug one in."
        raise SoundsceneError(f"Cannot open the microphone: {error}. {way_out}") from error
    with stream:
        yield Live(about["name"], rate, blocks(about["name"]))


def raw_pipe(pipe: BinaryIO, rate: int, channels: int) -> Live:
    """Interleaved 16-bit little-endian samples, with no header."""
    check_channels(channels, PIPE_NAME)

    def blocks() -> Iterator[np.ndarray]:
        reader, rest = _Reader(pipe), b""
        while chunk := reader.read(READ_BYTES):
            held = rest + chunk
            whole = len(held) - len(held) % (2 * channels)
            rest = held[whole:]
            yield np.frombuffer(held[:whole], "<i2").reshape(-1, channels).T

    return Live(PIPE_NAME, rate, blocks())


@contextmanager
def encoded_pipe(pipe: BinaryIO) -> Iterator[Live]:
    """Any format that can be read from front to back: WAV, FLAC, MP3, Ogg."""
    import av

    from soundscene.audio.demuxing import OPTIONS
    from soundscene.audio.frames import conform, gather, is_surround

    # By default FFmpeg would wait for several seconds of audio, to study them.
    options = {**OPTIONS, "max_probe_packets": "1", "analyzeduration": "1"}
    reader: Any = _Reader(pipe)
    try:
        container = av.open(reader, "r", container_options=options, metadata_errors="replace")
        frames = container.decode(container.streams.audio[0])
        first = next(frames)
    except (av.FFmpegError, IndexError, StopIteration) as error:
        raise AudioError(
            f"{PIPE_NAME} holds no audio in a format that can be streamed. Send WAV, FLAC, MP3 "
            "or Ogg, or give --rate and --channels for raw 16-bit samples."
        ) from error
    rate, channels = first.sample_rate, first.layout.nb_channels
    check_channels(channels, PIPE_NAME)
    # Frame by frame, because gathering them into large blocks would hold the audio back.
    pieces = (piece for frame in chain([first], frames) for piece in gather([frame]))
    with container:
        try:
            blocks = conform(pieces, rate, channels, PIPE_NAME)
            yield Live(PIPE_NAME, rate, blocks, is_surround(first.layout))
        except av.FFmpegError as error:
            raise AudioError(f"{PIPE_NAME} is damaged: {error.strerror}.") from error


class _Reader:
    """Gives what has arrived, without waiting for more. Ctrl-C is the end of the audio."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._read, self._stopped = getattr(pipe, "read1", pipe.read), False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._stopped else self._read(size)
        except KeyboardInterrupt:  # It could not pass through FFmpeg, which calls this.
            self._stopped = True
            return b""


def _sounddevice() -> Any:
    try:
        import sounddevice
    except ImportError as error:
        raise UsageError(
            "The microphone needs sounddevice, which soundscene[listen] adds. "
            'In the soundscene folder, run: pip install ".[listen]"'
        ) from error
    except OSError as error:
        raise SoundsceneError(
            "The microphone needs the PortAudio library. Install it (on Debian or Ubuntu: "
            "apt install libportaudio2), or pipe audio to --input -."
        ) from error
    return sounddevice
