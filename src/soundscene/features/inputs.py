"""What a network or an encoder takes from a window: stacked planes, or samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from soundscene.audio import Window, to_mono
from soundscene.audio.samples import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE
from soundscene.errors import UsageError
from soundscene.features.devices import Device
from soundscene.features.front_end import SMALLEST_POWER, mel_powers, to_log
from soundscene.features.overlap import Overlap
from soundscene.features.plane import Plane

# Every network must take this much audio, and less is repeated. ONNX Runtime would score less
# without complaint, even where pooling leaves no frame.
SHORTEST_INPUT_SECONDS = 1.0
SAMPLES_RMS = 10 ** (-26 / 20)
VARIANT_SHARES = (0.25, 0.75)  # of the window


@dataclass(frozen=True)
class Planes:
    """Planes of one size, as (planes, bands, frames)."""

    planes: tuple[Plane, ...]
    skip_mutes: bool = False  # see `Window.without_mutes`

    def __post_init__(self) -> None:
        if len({(p.sample_rate, p.hop, p.bands) for p in self.planes}) != 1:
            raise UsageError("The planes of one input must share their rate, hop and bands.")

    @property
    def layout(self) -> Plane:
        """The plane that stands for all in rate, frames and bands."""
        return self.planes[0]

    @property
    def sample_rate(self) -> int:
        return self.layout.sample_rate

    @property
    def channels(self) -> int:
        """How many a recording must have."""
        return 1 + any(plane.view != "mono" and not plane.upmix for plane in self.planes)

    @property
    def uses_level(self) -> bool:
        return any(plane.gain == "none" for plane in self.planes)

    def shape(self, seconds: float) -> tuple[int, ...]:
        frames = self.layout.frames(max(seconds, SHORTEST_INPUT_SECONDS))
        return len(self.planes), self.layout.bands, frames


@dataclass(frozen=True)
class Samples:
    """Mono at −26 dBFS, as (samples,). With a `length`, less is repeated, and more refused."""

    sample_rate: int
    length: int | None = None
    channels: ClassVar[int] = 1
    uses_level: ClassVar[bool] = False
    skip_mutes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not MIN_SAMPLE_RATE <= self.sample_rate <= MAX_SAMPLE_RATE:
            raise UsageError(f"An input cannot have a sample rate of {self.sample_rate} Hz.")
        if self.length is not None and not 0 < self.length <= 3600 * self.sample_rate:
            raise UsageError(f"An input cannot be {self.length} samples long.")

    def check_window(self, seconds: float) -> None:
        if self.length and seconds > 1.01 * (most := self.length / self.sample_rate):
            raise UsageError(
                f"An encoder takes only {most:g} s, and would miss the rest of a window of "
                f"{seconds:g} s. Export it for any length, or set window_seconds={most:g} for "
                "every system that it works with."
            )

    def shape(self, seconds: float) -> tuple[int, ...]:
        return (self.length or round(max(seconds, SHORTEST_INPUT_SECONDS) * self.sample_rate),)


Input = Planes | Samples


class Variant(NamedTuple):
    """A part of a window, as a made-up device would have recorded it."""

    device: Device
    start: float  # shares of the window
    end: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        share = rng.uniform(*VARIANT_SHARES)
        start = rng.uniform(0, 1 - share)
        return cls(Device(rng), start, start + share)

    def crop(self, values: np.ndarray, at_least: int) -> np.ndarray:
        steps = values.shape[-1]
        count = max(at_least, round((self.end - self.start) * steps))
        first = max(0, min(round(self.start * steps), steps - count))
        return values[..., first : first + count]


def make_inputs(
    window: Window,
    inputs: Iterable[Input],
    variants: Sequence[Variant | None] = (None,),
    overlap: Overlap | None = None,
) -> list[dict[Input, np.ndarray]]:
    """The float32 inputs for each variant, where None is the window as it was recorded."""
    inputs, overlap = list(dict.fromkeys(inputs)), overlap or Overlap()
    skipping = [each for each in inputs if each.skip_mutes]
    if not skipping or (unmuted := window.without_mutes()) is window:
        return _make(window, inputs, variants, overlap)
    others = _make(window, [each for each in inputs if not each.skip_mutes], variants, overlap)
    pairs = zip(others, _make(unmuted, skipping, variants, Overlap()), strict=True)
    return [a | b for a, b in pairs]


def _make(
    window: Window, inputs: Sequence[Input], variants: Sequence[Variant | None], overlap: Overlap
) -> list[dict[Input, np.ndarray]]:
    stacks = [each for each in inputs if isinstance(each, Planes)]
    powers = mel_powers(window, (plane for stack in stacks for plane in stack.planes), overlap)
    signals = {
        each: overlap.resample(
            each, to_mono(window.samples)[0], window.start, window.sample_rate, each.sample_rate
        )
        for each in inputs
        if isinstance(each, Samples)
    }

    def image(plane: Plane, variant: Variant | None) -> np.ndarray:
        power = powers[plane]
        if variant:
            power = variant.crop(power, plane.frames(SHORTEST_INPUT_SECONDS))
            power = variant.device.record_power(power, plane)
        return to_log(power, plane)

    def make(each: Input, variant: Variant | None) -> np.ndarray:
        if isinstance(each, Planes):
            return _repeated(np.stack([image(plane, variant) for plane in each.planes]), each)
        signal = signals[each]
        each.check_window(window.samples.shape[1] / window.sample_rate)
        if variant:
            signal = variant.crop(signal, round(SHORTEST_INPUT_SECONDS * each.sample_rate))
            signal = variant.device.record_samples(signal, each.sample_rate)
        signal = signal - signal.mean()
        signal *= np.float32(SAMPLES_RMS / max(signal.var(dtype=np.float64), SMALLEST_POWER) ** 0.5)
        return _repeated(signal, each)[: each.length]

    return [{each: make(each, variant) for each in inputs} for variant in variants]


def _repeated(values: np.ndarray, kind: Input) -> np.ndarray:
    steps = kind.shape(SHORTEST_INPUT_SECONDS)[-1]
    return values if values.shape[-1] >= steps else values.take(np.arange(steps), -1, mode="wrap")
