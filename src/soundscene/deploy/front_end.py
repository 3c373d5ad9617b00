"""`features.make_inputs` and the rules of `audio.channels`, as ONNX operators.

Matrices are built inside the graph from a few stored numbers. A runtime does that once as it
loads the file, which stays small.
"""

from math import gcd, isqrt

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
from soundscene.errors import UsageError
from soundscene.features import Input, Plane, Planes
from soundscene.features.front_end import SMALLEST_PEAK, SMALLEST_POWER, VIEWS
from soundscene.features.inputs import SAMPLES_RMS
from soundscene.features.plane import mel_filterbank, stft_window
from soundscene.graphs.builder import Builder, Value

LONGEST_FFT_STAGE = 512


def is_silent(g: Builder, samples: Value, *, hears_level: bool) -> Value:
    channels = _channels(g, samples)
    faint = g.Less(g.Max(*(_power(g, each) for each in channels)), SILENT_POWER)
    if hears_level:
        return faint
    return g.And(faint, g.Not(g.Or(*(_is_faint_sound(g, each) for each in channels))))


def network_input(g: Builder, samples: Value, sample_rate: int, kind: Input) -> Value:
    """A batch of one, from (channels, samples)."""
    shortest = kind.shape(0)[-1]
    samples = _without_mutes(g, samples, sample_rate) if kind.skip_mutes else samples
    if isinstance(kind, Planes):
        images = (_log_mel(g, samples, sample_rate, plane) for plane in kind.planes)
        stack = (g.Unsqueeze(g.Transpose(_repeated(g, i, shortest)), [0, 1]) for i in images)
        return g.Concat(*stack, axis=1)
    signal = resampled(g, _view(g, samples, "mono"), sample_rate, kind.sample_rate)
    signal = g.Sub(signal, g.ReduceMean(signal))
    signal = g.Mul(signal, g.Div(SAMPLES_RMS, g.Sqrt(g.Max(_power(g, signal), SMALLEST_POWER))))
    return g.Unsqueeze(g.Slice(_repeated(g, signal, shortest), [0], [kind.length or 2**62]), [0])


def _is_faint_sound(g: Builder, channel: Value) -> Value:
    power, steps = _power(g, channel), g.Mul(channel, 32768.0)
    change = _power(g, g.Sub(g.Slice(channel, [1], [2**62]), g.Slice(channel, [0], [-1])))
    finer = g.Greater(g.ReduceMax(g.Abs(g.Sub(steps, g.Round(steps))), keepdims=0), 0.0)
    sound = g.And(g.Greater(power, FAINTEST_POWER), g.Less(change, g.Mul(power, HISS_CHANGE)))
    return g.And(sound, finer)


def _without_mutes(g: Builder, samples: Value, sample_rate: int) -> Value:
    size, both = round(MUTE_SECONDS * sample_rate), g.Slice(samples, [0], [2])
    frames = g.Shape(both, start=1)
    blocks = g.Reshape(g.Slice(both, [0], g.Mul(g.Div(frames, size), size), [1]), [0, -1, size])
    powers = g.ReduceMean(
        _square(g, g.Sub(blocks, g.Slice(blocks, [0], [1], [2]))), axes=[0, 2], keepdims=0
    )
    least = g.Min(g.Mul(g.ReduceMean(powers), MUTE_RATIO), SILENT_POWER)
    muted = g.Unsqueeze(g.Cast(g.Less(powers, least), to=TensorProto.FLOAT), [0, 1])
    muted = g.Reshape(g.MaxPool(muted, kernel_shape=[3], pads=[1, 1]), [-1])
    sounding = g.Equal(muted, g.ReduceMin(muted))
    rest = g.Reshape(g.Compress(blocks, sounding, axis=1), [0, -1])
    left = g.Shape(rest, start=1)
    repeats = g.Concat([1], g.Add(g.Div(frames, left), 1), axis=0)
    intact = g.Equal(g.Div(left, size), g.Div(frames, size))
    return g.Where(intact, both, g.Slice(g.Tile(rest, repeats), [0], frames, [1]))


def _log_mel(g: Builder, samples: Value, sample_rate: int, plane: Plane) -> Value:
    """(frames, bands)."""
    signal = resampled(g, _view(g, samples, plane.view), sample_rate, plane.sample_rate)
    if plane.pre_emphasis:
        earlier = g.Mul(g.Slice(signal, [0], [-1]), plane.pre_emphasis)
        signal = g.Sub(g.Slice(signal, [1], [2**62]), earlier)
    power, bins = _power_spectrum(g, _frames(g, signal, plane), plane.n_fft)
    mel = g.MatMul(power, _filterbank(g, plane, bins))
    if plane.gain == "peak":
        peak = g.ReduceMax(g.Abs(g.Concat(*_channels(g, samples), axis=0)), keepdims=0)
        mel = g.Div(mel, _square(g, g.Max(peak, SMALLEST_PEAK)))
    if plane.gain == "level":
        mel = g.Div(mel, g.Max(g.ReduceMean(g.ReduceMean(mel, axes=[1])), SMALLEST_POWER))
    return g.Log(g.Add(mel, float(plane.floor)))


def _view(g: Builder, samples: Value, view: str) -> Value:
    left, right = _channels(g, samples)
    if view != "mono":
        return g.total([left, right], VIEWS[view])
    weights = _mono_weights(g, left, right)
    return g.Add(g.Mul(left, g.Gather(weights, 0)), g.Mul(right, g.Gather(weights, 1)))


def _repeated(g: Builder, values: Value, at_least: int) -> Value:
    """Along the first axis."""
    steps = g.Gather(g.Shape(values), 0)
    return g.Gather(values, g.Mod(g.Range(0, g.Max(steps, at_least), 1), steps))


def _channels(g: Builder, samples: Value) -> tuple[Value, Value]:
    """A single channel stands for both."""
    first_two = g.Slice(samples, [0], [2])
    return g.Gather(first_two, 0), g.Gather(first_two, -1)


def _square(g: Builder, value: Value) -> Value:
    return g.Mul(value, value)


def _power(g: Builder, signal: Value) -> Value:
    # Twice, because one float32 mean of a large offset leaves more than silence behind.
    for _ in range(2):
        signal = g.Sub(signal, g.ReduceMean(signal, keepdims=0))
    return g.ReduceMean(_square(g, signal), keepdims=0)


def _mono_weights(g: Builder, left: Value, right: Value) -> Value:
    powers = _power(g, left), _power(g, right)
    weak, strong = g.Min(*powers), g.Max(*powers)
    only_one_silent = g.Xor(g.Less(weak, SILENT_POWER), g.Less(strong, SILENT_POWER))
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
    hops = g.Div(g.Shape(signal), plane.hop)
    padded = g.Pad(signal, [plane.n_fft // 2] * 2, mode=plane.padding.replace("zeros", "constant"))
    runs = g.Reshape(g.Slice(padded, [0], g.Add(g.Mul(hops, plane.hop), plane.n_fft)), [-1, run])
    starts = g.Mul(g.Range(0, g.Add(g.Gather(hops, 0), 1), 1), plane.hop // run)
    wanted = g.Add(g.Unsqueeze(starts, [1]), g.Range(0, plane.n_fft // run, 1))
    return g.Mul(g.Reshape(g.Gather(runs, wanted), [-1, plane.n_fft]), stft_window(plane))


def _power_spectrum(g: Builder, frames: Value, n_fft: int) -> tuple[Value, np.ndarray]:
    """The power (frames, columns), and the frequency bin that each column holds.

    One step of Cooley and Tukey as two matrix products: ONNX's own STFT is slower, and fewer
    runtimes have it. A frame is folded to (tall, wide), and transformed down and then across.
    """
    wide = max(size for size in range(1, isqrt(n_fft) + 1) if n_fft % size == 0)
    tall = n_fft // wide
    if tall > LONGEST_FFT_STAGE:
        raise UsageError(
            f"A waveform graph cannot hold an FFT of {n_fft}, which has a large prime factor. "
            "Train with a power of two for n_fft."
        )
    rows = tall // 2 + 1  # The other rows of a real signal's transform mirror these.
    bins = np.arange(rows)[:, None] + tall * np.arange(wide)
    real_then_imaginary = np.arange(2)

    def rotations(times: np.ndarray, frequencies: np.ndarray, quarters: np.ndarray) -> Value:
        """cos(2π · times · frequencies / n_fft + quarters · π/2), as they broadcast."""
        steps = g.Add(g.Mul(2 * times, frequencies), quarters * (n_fft // 2))
        cosines = np.cos(np.pi * np.arange(2 * n_fft) / n_fft)
        return g.Gather(cosines, g.Mod(steps, 2 * n_fft))

    # (rows, parts out, tall) and (rows, parts in, wide, parts out, wide)
    down = rotations(wide * np.arange(tall), bins[:, :1, None], real_then_imaginary[:, None])
    across = rotations(
        np.arange(wide)[:, None, None],
        bins[:, None, None, None],
        (real_then_imaginary - real_then_imaginary[:, None])[:, None, :, None],
    )
    halfway = g.MatMul(g.Reshape(down, [2 * rows, tall]), g.Reshape(frames, [-1, tall, wide]))
    by_row = g.Transpose(g.Reshape(halfway, [-1, rows, 2 * wide]), perm=[1, 0, 2])
    spectrum = g.MatMul(by_row, g.Reshape(across, [rows, 2 * wide, 2 * wide]))
    power = g.ReduceSum(g.Reshape(_square(g, spectrum), [rows, -1, 2, wide]), [2], keepdims=0)
    by_frame = g.Reshape(g.Transpose(power, perm=[1, 0, 2]), [-1, bins.size])
    return by_frame, np.minimum(bins, n_fft - bins).ravel()


def _filterbank(g: Builder, plane: Plane, bins: np.ndarray) -> Value:
    """(columns, bands), of which only the weights that are not zero are stored."""
    dense = np.zeros((len(bins), plane.bands), np.float32)
    dense[np.unique(bins, return_index=True)[1]] = mel_filterbank(plane).T
    places = np.flatnonzero(dense)
    zeros = g.ConstantOfShape([dense.size])
    return g.Reshape(
        g.ScatterElements(zeros, places.astype(np.int32), dense.flat[places]), dense.shape
    )
