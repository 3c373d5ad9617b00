"""`features.make_inputs` and the rules of `audio.channels`, as ONNX operators."""

from math import ceil, gcd
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from soundscene.audio.channels import (
    DEAD_RATIO,
    FAINTEST_POWER,
    HISS_CHANGE,
    INVERTED_RATIO,
    SILENT_POWER,
)
from soundscene.audio.windows import MUTE_RATIO, MUTE_SECONDS
from soundscene.deploy.resampling import resampled
from soundscene.deploy.spectrum import mel_power
from soundscene.features import Input, Plane, Planes
from soundscene.features.front_end import SMALLEST_PEAK, SMALLEST_POWER, VIEWS
from soundscene.features.inputs import SAMPLES_RMS
from soundscene.features.plane import stft_window
from soundscene.graphs.builder import Builder, Value

SHORTEST_RUN = 16


class Sound(NamedTuple):
    samples: Value  # (channels, frames)
    sample_rate: int
    shape: tuple[int, int] | None = None  # If it is fixed, so is every shape that follows from it.


def is_silent(g: Builder, sound: Sound, *, uses_level: bool) -> Value:
    channels = _channels(g, sound)
    faint = g.Less(g.Max(*(_power(g, each) for each in channels)), SILENT_POWER)
    if uses_level:
        return faint
    return g.And(faint, g.Not(g.Or(*(_is_faint_sound(g, each) for each in channels))))


def network_input(g: Builder, sound: Sound, kind: Input) -> Value:
    """A batch of one."""
    shortest = kind.shape(0)[-1]
    sound = sound._replace(samples=_without_mutes(g, sound)) if kind.skip_mutes else sound
    if isinstance(kind, Planes):
        images = (_repeated(g, _log_mel(g, sound, plane), shortest, 1) for plane in kind.planes)
        return g.Concat(*(g.Unsqueeze(image, [0, 1]) for image in images), axis=1)
    signal = resampled(g, _view(g, sound, "mono"), sound.sample_rate, kind.sample_rate)
    signal = g.Sub(signal, g.ReduceMean(signal))
    power = _divisor(g, _power(g, signal), SMALLEST_POWER)
    signal = g.Mul(signal, g.Div(SAMPLES_RMS, g.Sqrt(power)))
    return g.Unsqueeze(g.Slice(_repeated(g, signal, shortest, 0), [0], [kind.length or 2**62]), [0])


def _is_faint_sound(g: Builder, channel: Value) -> Value:
    power, steps = _power(g, channel), g.Mul(channel, 32768.0)
    change = _power(g, g.Sub(g.Slice(channel, [1], [2**62]), g.Slice(channel, [0], [-1])))
    finer = g.Greater(g.ReduceMax(g.Abs(g.Sub(steps, g.Round(steps)))), 0.0)
    sound = g.And(g.Greater(power, FAINTEST_POWER), g.Less(change, g.Mul(power, HISS_CHANGE)))
    return g.And(sound, finer)


def _without_mutes(g: Builder, sound: Sound) -> Value:
    size, both = round(MUTE_SECONDS * sound.sample_rate), g.Slice(sound.samples, [0], [2])
    frames = g.Shape(both, start=1)
    blocks = g.Reshape(g.Slice(both, [0], g.Mul(g.Div(frames, size), size), [1]), [0, -1, size])
    powers = g.ReduceMean(
        _square(g, g.Sub(blocks, g.Slice(blocks, [0], [1], [2]))), axes=[0, 2], keepdims=0
    )
    least = g.Min(g.Mul(g.ReduceMean(powers), MUTE_RATIO), SILENT_POWER)
    muted = g.Cast(g.Less(powers, least), to=TensorProto.FLOAT)
    padded = g.Pad(muted, [1, 1])
    muted = g.Max(muted, g.Max(g.Slice(padded, [0], [-2]), g.Slice(padded, [2], [2**62])))
    sounding = g.Equal(muted, g.ReduceMin(muted))
    if sound.shape:
        order = _repeated_places(g, sounding, ceil(sound.shape[1] / size))
        repeated = g.Slice(g.Reshape(g.Gather(blocks, order, axis=1), [0, -1]), [0], frames, [1])
        return g.Where(g.Equal(g.ReduceMin(muted), g.ReduceMax(muted)), both, repeated)
    rest = g.Reshape(g.Compress(blocks, sounding, axis=1), [0, -1])
    left = g.Shape(rest, start=1)
    repeats = g.Concat([1], g.Add(g.Div(frames, left), 1), axis=0)
    intact = g.Equal(g.Div(left, size), g.Div(frames, size))
    return g.Where(intact, both, g.Slice(g.Tile(rest, repeats), [0], frames, [1]))


def _repeated_places(g: Builder, kept: Value, length: int) -> Value:
    """The indices of those that are `kept`, over and over. Compress would have no fixed shape."""
    ones = g.Cast(kept, to=TensorProto.FLOAT)
    totals = g.CumSum(ones, np.int32(0))
    steps, total = np.arange(length, dtype=np.float32)[:, None], g.ReduceSum(ones)
    ranks = g.Sub(steps, g.Mul(g.Floor(g.Div(steps + 0.5, total)), total))
    before = g.Cast(g.Less(totals, g.Add(ranks, 0.5)), to=TensorProto.FLOAT)
    return g.Cast(g.ReduceSum(before, [1], keepdims=0), to=TensorProto.INT32)


def _log_mel(g: Builder, sound: Sound, plane: Plane) -> Value:
    """(bands, frames)."""
    signal = resampled(g, _view(g, sound, plane.view), sound.sample_rate, plane.sample_rate)
    if plane.pre_emphasis:
        earlier = g.Mul(g.Slice(signal, [0], [-1]), plane.pre_emphasis)
        signal = g.Sub(g.Slice(signal, [1], [2**62]), earlier)
    mel = mel_power(g, _frames(g, signal, plane), plane)
    if plane.gain == "peak":
        peak = g.Max(*(g.ReduceMax(g.Abs(each)) for each in _channels(g, sound)))
        mel = g.Div(mel, _square(g, _divisor(g, peak, SMALLEST_PEAK)))
    if plane.gain == "level":
        mel = g.Div(mel, _divisor(g, g.ReduceMean(g.ReduceMean(mel, axes=[0])), SMALLEST_POWER))
    return g.Log(g.Add(mel, float(plane.floor)))


def _view(g: Builder, sound: Sound, view: str) -> Value:
    left, right = _channels(g, sound)
    if left == right and view != "side":
        return left
    if view != "mono":
        return g.total([left, right], VIEWS[view])
    weights = _mono_weights(g, left, right)
    return g.Add(g.Mul(left, g.Slice(weights, [0], [1])), g.Mul(right, g.Slice(weights, [1], [2])))


def _repeated(g: Builder, values: Value, at_least: int, axis: int) -> Value:
    steps = g.Gather(g.Shape(values), axis)
    return g.Gather(values, g.Mod(g.Range(0, g.Max(steps, at_least), 1), steps), axis=axis)


def _channels(g: Builder, sound: Sound) -> tuple[Value, Value]:
    """A single channel stands for both."""
    first_two = g.Slice(sound.samples, [0], [2])
    left = g.Reshape(g.Slice(first_two, [0], [1]), [-1])
    if sound.shape and sound.shape[0] == 1:
        return left, left
    return left, g.Reshape(g.Slice(first_two, [-1], [2]), [-1])


def _divisor(g: Builder, value: Value, smallest: float) -> Value:
    """1 in place of less than `smallest`. Converters take a Max with so little for a ReLU."""
    return g.Add(value, g.Cast(g.Less(value, smallest), to=TensorProto.FLOAT))


def _square(g: Builder, value: Value) -> Value:
    return g.Mul(value, value)


def _power(g: Builder, signal: Value) -> Value:
    # Twice, because one float32 mean of a large offset leaves more than silence behind.
    for _ in range(2):
        signal = g.Sub(signal, g.ReduceMean(signal))
    return g.ReduceMean(_square(g, signal))


def _mono_weights(g: Builder, left: Value, right: Value) -> Value:
    powers = _power(g, left), _power(g, right)
    weak, strong = g.Min(*powers), g.Max(*powers)
    only_one_silent = g.And(g.Less(weak, SILENT_POWER), g.Not(g.Less(strong, SILENT_POWER)))
    dead = g.Or(g.Less(weak, g.Mul(strong, DEAD_RATIO)), only_one_silent)
    added, subtracted = _power(g, g.Add(left, right)), _power(g, g.Sub(left, right))
    inverted = g.Less(added, g.Mul(subtracted, INVERTED_RATIO))
    return g.Where(
        dead,
        g.Where(g.Greater(*powers), VIEWS["left"], VIEWS["right"]),
        g.Where(inverted, VIEWS["side"], VIEWS["mid"]),
    )


def _frames(g: Builder, signal: Value, plane: Plane) -> Value:
    """(frames, n_fft), centred and windowed."""
    # Frames are gathered as runs of samples, which is far quicker than one sample at a time.
    run = gcd(plane.n_fft, plane.hop)
    # Short runs would need a large table of indices: take whole hops, and cut off what is spare.
    run = plane.hop if run < SHORTEST_RUN else run
    length = ceil(plane.n_fft / run) * run
    hops = g.Div(g.Shape(signal), plane.hop)
    edges = [plane.n_fft // 2, length - plane.n_fft // 2]
    padded = g.Pad(signal, edges, mode=plane.padding.replace("zeros", "constant"))
    runs = g.Reshape(g.Slice(padded, [0], g.Add(g.Mul(hops, plane.hop), length)), [-1, run])
    starts = g.Mul(g.Range(0, g.Add(g.Gather(hops, 0), 1), 1), plane.hop // run)
    wanted = g.Add(g.Unsqueeze(starts, [1]), g.Range(0, length // run, 1))
    frames = g.Reshape(g.Gather(runs, wanted), [-1, length])
    frames = g.Slice(frames, [0], [plane.n_fft], [1]) if length > plane.n_fft else frames
    return g.Mul(frames, stft_window(plane))
