"""Turn FFmpeg's small frames, whose form may change midway, into large blocks of one form."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import isqrt

import av
import numpy as np
import soxr
from av.audio.plane import AudioPlane

from soundscene.audio.channels import to_mono
from soundscene.audio.decoder import BLOCK_SAMPLES
from soundscene.audio.samples import check_channels, check_values, checked_rate, to_float

Piece = tuple[np.ndarray, int]
"""float32 (channels, frames) and its sample rate."""

_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def silence(frames: int, sample_rate: int) -> Iterator[av.AudioFrame]:
    """What stands in for audio that could not be decoded, so that later times stay right."""
    for first in range(0, frames, BLOCK_SAMPLES):
        zeros = np.zeros((1, min(BLOCK_SAMPLES, frames - first)), np.float32)
        frame = av.AudioFrame.from_ndarray(zeros, format="flt", layout="mono")
        frame.sample_rate = sample_rate
        yield frame


def sample_layout(audio: av.AudioFrame | av.AudioStream, name: str) -> tuple[int, int, bool]:
    """The sample rate and the number of channels, within the limits, and whether it is surround."""
    rate, layout = checked_rate(audio.sample_rate, name), audio.layout
    check_channels(layout.nb_channels, name)
    return rate, layout.nb_channels, _is_surround(layout)


def _is_surround(layout: av.AudioLayout) -> bool:
    """Whether more than two channels begin with left and right.

    Encoders name speakers from the count alone, so not with the 4, 9, 16, ... of ambisonics.
    """
    count = layout.nb_channels
    if count <= 2 or isqrt(count) ** 2 == count:
        return False
    return [channel.name for channel in layout.channels[:2]] == ["FL", "FR"]


def gather(frames: Iterable[av.AudioFrame]) -> Iterator[Piece]:
    for (kind, channels, rate), run in groupby(frames, _form):
        batch, count = [], 0
        for frame in run:
            batch.append(frame)
            count += frame.samples
            if count * channels >= BLOCK_SAMPLES // 2:
                yield _join(batch, kind, channels), rate
                batch, count = [], 0
        if batch:
            yield _join(batch, kind, channels), rate


def conform(
    pieces: Iterable[Piece], sample_rate: int, channels: int, name: str
) -> Iterator[np.ndarray]:
    """The pieces at one rate and with one number of channels."""
    for rate, run in groupby(pieces, lambda piece: piece[1]):
        blocks = (_with_channels(samples, channels, name) for samples, _ in run)
        if rate == sample_rate:
            yield from blocks
            continue
        stream = soxr.ResampleStream(checked_rate(rate, name), sample_rate, channels)
        step = max(BLOCK_SAMPLES * rate // sample_rate // channels, 1)
        for block in blocks:
            for first in range(0, block.shape[1], step):
                yield stream.resample_chunk(block[:, first : first + step].T.copy()).T
        yield stream.resample_chunk(np.empty((0, channels), np.float32), last=True).T


def _form(frame: av.AudioFrame) -> tuple[str, int, int]:
    return frame.format.name, frame.layout.nb_channels, frame.sample_rate


def _join(frames: list[av.AudioFrame], kind: str, channels: int) -> np.ndarray:
    dtype = np.dtype(_TYPES[kind.removesuffix("p")])
    planes = channels if kind.endswith("p") else 1
    step = dtype.itemsize * channels // planes
    # Not `frame.planes`, which reads past its array in a frame with eight planes or more.
    raw = b"".join(
        memoryview(AudioPlane(frame, plane))[: frame.samples * step]
        for plane in range(planes)
        for frame in frames
    )
    values = np.frombuffer(raw, dtype)
    return to_float(values.reshape(channels, -1) if planes > 1 else values.reshape(-1, channels).T)


def _with_channels(samples: np.ndarray, channels: int, name: str) -> np.ndarray:
    check_values(samples, name)
    if len(samples) == channels:
        return samples
    if channels == 1:
        return to_mono(samples)
    return samples[np.arange(channels) % len(samples)]
