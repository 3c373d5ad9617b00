"""Record from a microphone, through PortAudio."""

import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from soundscene.audio.decoder import LiveDecoder
from soundscene.audio.recording import Recording
from soundscene.errors import AudioError, SoundsceneError, UsageError

log = logging.getLogger(__name__)

BLOCK_SECONDS = 0.1
BACKLOG_SECONDS = 60
STALL_SECONDS = 10


@contextmanager
def open_microphone(
    device: int | str | None, rate: int | None, channels: int | None
) -> Iterator[Recording]:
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
        channels = channels or min(about["max_input_channels"], 2)
        stream = sounddevice.InputStream(
            device=device,
            samplerate=rate,
            channels=channels,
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
        yield Recording(LiveDecoder(rate, channels, blocks(about["name"])), about["name"])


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
