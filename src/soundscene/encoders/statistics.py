"""An encoder with no weights: statistics of a whole window's spectrum, hums and movement.

Values are (1, 1, bands, frames) logarithms throughout, and a statistic over time keeps one frame.
"""

import numpy as np

from soundscene.encoders import efficientat
from soundscene.encoders.efficientat import MEL
from soundscene.encoders.encoder import EMBEDDING
from soundscene.features import Plane, Planes
from soundscene.graphs.builder import Builder, Value

# Bands of 3 Hz at the bottom resolve the hums and resonances of rooms and vehicles.
NARROW = Plane(
    sample_rate=32_000,
    n_fft=8192,
    hop=4096,
    bands=768,
    mel_scale="htk",
    max_hz=15_000,
    gain="level",
    floor=1e-8,
)
INPUTS = {"narrow": Planes((NARROW,), skip_mutes=True), **efficientat.INPUTS}
NAMES = "spectrum hums resonances peaks tones lasting_tones variation change modulation coherence"
PARTS = tuple(f"statistics.{name}" for name in NAMES.split())
BROAD_BANDS = 16
TIME_SCALES = 6  # from 10 ms, each twice the last


def convert() -> bytes:
    g = _Operations("statistics")
    narrow = g.input("narrow", [1, 1, NARROW.bands, "narrow_frames"])
    mel = g.input("mel", [1, 1, MEL.bands, "mel_frames"])
    broad = g.movement(g.merge(mel, bands=MEL.bands // BROAD_BANDS))
    mean = g.over_time(narrow)
    spectrum = g.Sub(mean, g.ReduceMean(mean))
    tonality, modulation = _tonality(g, narrow, mean), _modulation(g, broad)
    statistics = [
        g.merge(spectrum, bands=8),
        *_fine_structure(g, mean),
        *tonality,
        *_variation(g, narrow),
        g.Concat(*modulation, axis=2),
        _coherence(g, broad),
    ]
    # Coarse enough to describe any sound, whether or not it is a scene.
    summary = [g.merge(spectrum, bands=96), *(g.coarser(each, 6) for each in tonality)]
    summary += [g.coarser(each, 4) for each in modulation]
    g.output(EMBEDDING, g.Concat(*map(g.Flatten, summary), axis=1), [1, "summary_width"])
    for name, value in zip(PARTS, statistics, strict=True):
        g.output(name, g.Flatten(value), [1, f"{name}_width"])
    return g.model().SerializeToString()


class _Operations(Builder):
    def merge(self, x: Value, *, bands: int = 1, frames: int = 1) -> Value:
        """The mean of every so many neighbours."""
        return self.AveragePool(x, kernel_shape=[bands, frames], strides=[bands, frames])

    def coarser(self, x: Value, bands: int) -> Value:
        """`merge` for a statistic that is an output too, which onnx2tf would convert wrongly."""
        return self.ReduceMean(self.Reshape(self.Flatten(x), [1, -1, bands]), axes=[2])

    def around(self, x: Value, bands: int) -> Value:
        """The mean of the neighbourhood of each band."""
        return self.AveragePool(x, kernel_shape=[bands, 1], pads=[bands // 2, 0] * 2)

    def peaks(self, x: Value, bands: int) -> Value:
        """What stands out from the neighbouring bands, however they slope."""
        return self.Sub(x, self.around(x, bands))

    def over_time(self, x: Value) -> Value:
        return self.ReduceMean(x, axes=[3])

    def movement(self, x: Value) -> Value:
        return self.Sub(x, self.over_time(x))

    def lagged(self, x: Value, frames: int) -> tuple[Value, Value]:
        return self.Slice(x, [frames], [2**31], [3]), self.Slice(x, [0], [-frames], [3])

    def change(self, x: Value) -> Value:
        return self.Sub(*self.lagged(x, 1))

    def power(self, x: Value) -> Value:
        return self.over_time(self.Mul(x, x))

    def log(self, x: Value, floor: float) -> Value:
        return self.Log(self.Add(x, floor))


def _fine_structure(g: _Operations, mean: Value) -> list[Value]:
    """Where hums lie, below 2.6 kHz, and where resonances do. One strong hum hides no other."""
    hums = g.peaks(mean, 25)
    hums = g.Div(hums, g.Sqrt(g.Add(g.around(g.Mul(hums, hums), 65), 0.005)))
    resonances = g.Tanh(g.Mul(g.merge(g.peaks(mean, 75), bands=2), 3.0))
    return [g.Slice(hums, [0], [NARROW.bands // 2], [2]), resonances]


def _tonality(g: _Operations, narrow: Value, mean: Value) -> list[Value]:
    """How peaked the spectrum is: over the window, in each frame, and in frames that follow."""
    peaks = g.peaks(narrow, 15)
    lasting = g.over_time(g.Mul(*g.lagged(peaks, 2)))
    return [
        g.log(g.merge(g.power(g.peaks(mean, 7)), bands=16), 1e-3),
        g.log(g.merge(g.power(peaks), bands=16), 0.01),
        g.log(g.Relu(g.merge(lasting, bands=16)), 0.02),
    ]


def _variation(g: _Operations, narrow: Value) -> list[Value]:
    """How much the bands vary. No fixed filter changes that."""
    moving = g.movement(g.merge(narrow, bands=8))
    return [g.log(g.power(x), 0.003) for x in (moving, g.change(g.merge(moving, bands=2)))]


def _modulation(g: _Operations, broad: Value) -> list[Value]:
    """How much each broad band changes at each time scale, and how much is slower still."""
    scales = []
    for _ in range(TIME_SCALES):
        scales.append(g.log(g.power(g.change(broad)), 1e-3))
        slowest, broad = broad, g.merge(broad, frames=2)
    return [*scales, g.log(g.power(slowest), 1e-3)]


def _coherence(g: _Operations, broad: Value) -> Value:
    """How far each pair of broad bands changes together."""
    change = g.change(g.merge(broad, frames=4))
    unit = g.Div(change, g.Sqrt(g.Add(g.ReduceSum(g.Mul(change, change), [3]), 1e-3)))
    pairs = g.Flatten(g.MatMul(unit, g.Transpose(unit, perm=[0, 1, 3, 2])))
    return g.Gather(pairs, np.flatnonzero(np.tri(BROAD_BANDS, k=-1)), axis=1)
