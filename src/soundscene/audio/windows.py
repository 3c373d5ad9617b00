"""Cut a stream of blocks into the windows that a model scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from soundscene.audio.channels import SILENT_POWER, channel_powers, is_faint_sound, main_channels
from soundscene.audio.decoder import duration
from soundscene.audio.recording import Recording, Source, open_audio
from soundscene.audio.samples import ARRAY_NAME, checked_rate
from soundscene.errors import AudioError, UsageError

MIN_SECONDS = 0.5
MAX_WINDOW_SECONDS = 3600
MIN_HOP_SECONDS = 0.001
MAX_SPAN_SECONDS = 1e9
SLIVER_SECONDS, SLIVER_SHARE = 0.1, 0.05
OVERRUN_SECONDS = 0.5  # A span may pass the end by this much, because tables round their times.
MUTE_SECONDS, MUTE_RATIO = 0.01, 1e-4  # of the window's power
FLOOR_DB = -150.0


@dataclass(frozen=True, eq=False)
class Window:
    """float32 (1 or 2, frames) at the source's rate, and its times in the source, in seconds.

    Overlapping windows share memory: copy the samples before changing them.
    """

    samples: np.ndarray
    sample_rate: int
    start: float
    end: float
    name: str = ARRAY_NAME

    @property
    def level_db(self) -> float:
        """The RMS level of the channels together in dBFS, without any constant offset."""
        return 10 * math.log10(max(self._powers.mean(), 10 ** (FLOOR_DB / 10)))

    @cached_property
    def silent(self) -> bool:
        """Whether no channel holds more than a constant or the dither of 16-bit audio."""
        return self.faint and not any(map(is_faint_sound, self.samples))

    @property
    def faint(self) -> bool:
        """Whether every channel is below one step of 16-bit audio."""
        return bool(self._powers.max() < SILENT_POWER)

    def without_mutes(self) -> "Window":
        """The same length, with what is left after any stretches of digital silence repeated."""
        size = round(MUTE_SECONDS * self.sample_rate)
        channels, frames = self.samples.shape
        blocks = self.samples[:, : frames // size * size].reshape(channels, -1, size)
        moves = blocks - blocks[..., :1]  # A mute may hold any constant.
        powers = np.vecdot(moves, moves).mean(axis=0) / size
        muted = powers < min(SILENT_POWER, MUTE_RATIO * powers.mean())
        sounding = np.convolve(muted, np.ones(3), "same") == 0  # Its edges click.
        if sounding.all() or not sounding.any():
            return self
        rest = blocks[:, sounding].reshape(channels, -1)
        return replace(self, samples=rest.take(np.arange(frames), axis=1, mode="wrap"))

    @cached_property
    def _powers(self) -> np.ndarray:
        return channel_powers(self.samples)


def check_window_and_hop(window_seconds: float, hop_seconds: float) -> None:
    if not MIN_HOP_SECONDS <= window_seconds <= MAX_WINDOW_SECONDS:
        raise UsageError(
            f"A window must last from {MIN_HOP_SECONDS} to {MAX_WINDOW_SECONDS} s, "
            f"not {window_seconds}."
        )
    if not MIN_HOP_SECONDS <= hop_seconds <= MAX_SPAN_SECONDS:
        raise UsageError(
            f"The hop must be finite and at least {MIN_HOP_SECONDS} s, not {hop_seconds}."
        )


class WindowCutter:
    """Gives the same windows whatever the sizes of the blocks. `start` is the first one's time.

    With `skip`, so many windows are left out, and the blocks begin at `skipped_frames`.
    """

    def __init__(
        self,
        sample_rate: int,
        window_seconds: float,
        hop_seconds: float | None = None,
        *,
        start: float = 0.0,
        skip: int = 0,
        name: str = ARRAY_NAME,
        surround: bool = False,
    ) -> None:
        hop_seconds = window_seconds if hop_seconds is None else hop_seconds
        check_window_and_hop(window_seconds, hop_seconds)
        self._rate, self._name = checked_rate(sample_rate, name), name
        self._surround = surround
        # Rounded up, so that resampling never leaves a window one STFT frame short.
        self._length = math.ceil(window_seconds * self._rate - 1e-6)
        self._hop = hop_seconds * self._rate
        self._origin = round(start * self._rate)
        self._buffer = np.empty((0, 0), np.float32)
        self._held, self._covered, self._count = 0, 0, skip
        self._pushed = self.skipped_frames = round(skip * self._hop)

    def push(self, block: np.ndarray) -> list[Window]:
        """Take float32 (channels, n), and give the windows that it completes."""
        self._append(np.atleast_2d(block))
        windows = []
        # Each start is rounded on its own: a rounded hop would drift over hours.
        while (end := round(self._count * self._hop) + self._length) <= self._pushed:
            windows.append(self._window(end))
            self._count += 1
        return windows

    def finish(self) -> list[Window]:
        """A last window that ends with the audio, unless no more than a sliver is uncovered."""
        sliver = min(SLIVER_SECONDS * self._rate, SLIVER_SHARE * self._length)
        uncovered = self._pushed - self._covered
        return [self._window(self._pushed)] if uncovered > (sliver if self._covered else 0) else []

    def _append(self, block: np.ndarray) -> None:
        channels, frames = block.shape
        if self._held + frames > self._buffer.shape[1] or not self._held:
            # A new buffer, because the windows already given out are views of the old one.
            kept = min(self._held, self._length)
            buffer = np.empty((channels, 3 * kept + 2 * frames), np.float32)
            if kept:
                buffer[:, :kept] = self._buffer[:, self._held - kept : self._held]
            self._buffer, self._held = buffer, kept
        self._buffer[:, self._held : self._held + frames] = block
        self._held += frames
        self._pushed += frames

    def _window(self, end: int) -> Window:
        start, shift = max(end - self._length, 0), self._held - self._pushed
        self._covered = end
        samples = main_channels(
            self._buffer[:, start + shift : end + shift], surround=self._surround
        )
        times = (self._origin + start) / self._rate, (self._origin + end) / self._rate
        return Window(samples, self._rate, *times, self._name)


def first_window(
    source: Source, seconds: float, *, start: float = 0.0, end: float | None = None
) -> Window:
    """Of a recording, or of its span. No more than that is decoded."""
    with open_audio(source) as recording:
        return next(cut_windows(recording, seconds, start=start, end=end))


def cut_windows(
    recording: Recording,
    window_seconds: float,
    hop_seconds: float | None = None,
    *,
    start: float = 0.0,
    end: float | None = None,
    skip: int = 0,
) -> Iterator[Window]:
    """The windows of a recording, or of its span in seconds, but for the first `skip`."""
    name, rate = recording.name, recording.sample_rate
    span = f"the span from {start:g} s to " + ("the end" if end is None else f"{end:g} s")
    if not 0 <= start <= (start if end is None else end) <= MAX_SPAN_SECONDS:
        raise AudioError(f"{name} cannot hold {span}. Give times from 0 on, with the start first.")
    first, stop = round(start * rate), None if end is None else round(end * rate)
    surround = recording.surround
    cutter = WindowCutter(
        rate, window_seconds, hop_seconds, start=start, skip=skip, name=name, surround=surround
    )
    # One frame of slack, for spans whose two ends were rounded towards each other.
    enough = first + int(MIN_SECONDS * rate) - (first > 0)
    ready: list[Window] = []
    for block in recording.blocks(first + cutter.skipped_frames, stop):
        ready += cutter.push(block)
        if recording.frames >= enough:
            yield from ready
            ready = []

    seconds, cause = recording.frames / rate, f" {recording.warning}" if recording.warning else ""
    if not recording.frames and stop != 0:
        raise AudioError(f"{name} holds no audio.{cause or ' Use a recording that does.'}")
    if recording.frames != stop and (start >= seconds or (end or 0) > seconds + OVERRUN_SECONDS):
        raise AudioError(
            f"{name} lasts {duration(seconds)}, so it does not hold {span}. Check the times.{cause}"
        )
    if recording.frames < enough:
        what = "lasts only" if first == 0 and stop is None else f"has, in {span}, only"
        raise AudioError(
            f"{name} {what} {duration((recording.frames - first) / rate)}, too short to tell a "
            f"scene from. Use at least {MIN_SECONDS} s.{cause}"
        )
    yield from cutter.finish()
