"""`audio.resample` as an ONNX convolution, for a model whose inputs differ in sample rate."""

from math import ceil, gcd

import numpy as np

from soundscene.audio import resample
from soundscene.errors import UsageError
from soundscene.graphs.builder import Builder, Value

REACH = 128  # output samples on either side, beyond which the filter has died away
MOST_WEIGHTS = 2**21


def resampled(g: Builder, signal: Value, from_rate: int, to_rate: int) -> Value:
    """The filter is measured from `resample` itself, so the two agree."""
    if from_rate == to_rate:
        return signal
    common = gcd(from_rate, to_rate)
    taken, given = from_rate // common, to_rate // common  # samples in one period
    periods = ceil(REACH / given)
    if taken * given * (2 * periods + 1) > MOST_WEIGHTS:
        raise UsageError(
            f"An exported graph cannot resample from {from_rate} to {to_rate} Hz. Leave out "
            "--waveform and --streaming, or use rates in a simpler ratio."
        )
    impulses = np.eye(taken, (2 * periods + 1) * taken, periods * taken, np.float32)
    responses = np.array([resample(impulse, from_rate, to_rate) for impulse in impulses])
    kernels = responses.reshape(taken, -1, given)[:, ::-1].T.reshape(given, 1, -1)
    padding = [periods * taken, (periods + 1) * taken]
    phases = g.Conv(g.Unsqueeze(signal, [0, 1]), kernels, strides=[taken], pads=padding)
    length = g.Div(g.Add(g.Mul(g.Shape(signal), 2 * given), taken), 2 * taken)
    return g.Slice(g.Reshape(g.Transpose(phases, perm=[0, 2, 1]), [-1]), [0], length)
