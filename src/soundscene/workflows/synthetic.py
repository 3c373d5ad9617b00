"""Made-up binaural scenes, for the demo. Each location has its own pitch, level and colour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
HEAD_DELAY_SECONDS = 0.0006
FADE_SECONDS = 3

Signal = NDArray[np.float64]


@dataclass
class _Stage:
    """The ingredients of one clip. `pitch` belongs to the location, and `rng` to the clip."""

    time: Signal
    pitch: float
    rng: np.random.Generator

    def noise(self, centre_hz: float, octaves: float) -> Signal:
        hertz = np.fft.rfftfreq(len(self.time), 1 / SAMPLE_RATE) + 1
        shape = np.exp(-0.5 * (np.log2(hertz / (centre_hz * self.pitch)) / octaves) ** 2)
        white = np.fft.rfft(self.rng.standard_normal(len(self.time)))
        coloured = np.fft.irfft(white * shape, len(self.time))
        return coloured / coloured.std()

    def wander(self, per_second: float) -> Signal:
        """A curve that drifts between 0 and 1."""
        knots = np.arange(0, self.time[-1] + 2 / per_second, 1 / per_second)
        return np.interp(self.time, knots, self.rng.random(len(knots)))

    def bursts(self, per_second: float, decay_seconds: float) -> Signal:
        """An envelope that jumps at random moments, and dies away."""
        struck = self.rng.random(len(self.time)) < per_second / SAMPLE_RATE
        last = np.maximum.accumulate(np.where(struck, self.time, -10))
        return np.exp((last - self.time) / decay_seconds)

    def tone(self, hertz: Signal, harmonics: int = 1) -> Signal:
        phase = 2 * np.pi * np.cumsum(hertz * self.pitch) / SAMPLE_RATE
        return np.sum([np.sin(n * phase) / n for n in range(1, harmonics + 1)], axis=0)

    def voice(self) -> Signal:
        melody = self.rng.uniform(100, 200) * (1 + 0.4 * self.wander(3))
        return self.tone(melody, harmonics=10) * self.wander(7) ** 3


def _cafe(stage: _Stage) -> list[Signal]:
    cups = stage.tone(np.full_like(stage.time, 3500), harmonics=1) * stage.bursts(0.7, 0.04)
    return [0.3 * stage.noise(500, 1), stage.voice(), stage.voice(), stage.voice(), cups]


def _forest(stage: _Stage) -> list[Signal]:
    bird = stage.tone(2500 + 2000 * stage.wander(25)) * stage.bursts(3, 0.08)
    return [0.3 * stage.noise(900, 1.5) * (0.3 + stage.wander(0.7)), bird]


def _rain(stage: _Stage) -> list[Signal]:
    return [0.6 * stage.noise(2500, 1.3), 2 * stage.noise(3000, 0.7) * stage.bursts(20, 0.005)]


def _street(stage: _Stage) -> list[Signal]:
    engine = stage.tone(45 + 40 * stage.wander(0.5), harmonics=6) * stage.wander(0.5)
    return [0.5 * stage.noise(150, 1.3), 1.5 * stage.noise(800, 1) * stage.wander(0.6) ** 2, engine]


def _train(stage: _Stage) -> list[Signal]:
    joints = np.exp(-((stage.time * stage.pitch + stage.rng.random()) % 0.6) / 0.04)
    whine = 0.15 * stage.tone(600 + 150 * stage.wander(0.3), harmonics=3)
    return [stage.noise(120, 1.2), 1.5 * stage.noise(500, 1) * joints, whine, 0.2 * stage.voice()]


SCENES: dict[str, Callable[[_Stage], list[Signal]]] = {
    "cafe": _cafe,
    "forest": _forest,
    "rain": _rain,
    "street": _street,
    "train": _train,
}


def synthesise(scene: str, location: int, take: int, seconds: float) -> NDArray[np.float32]:
    """Two channels at `SAMPLE_RATE`. The same arguments give the same samples."""
    number = list(SCENES).index(scene)
    place, rng = (
        np.random.default_rng([number, location]),
        np.random.default_rng([number, location, take + 1]),
    )
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    stage = _Stage(time, pitch=2 ** place.uniform(-0.5, 0.5), rng=rng)
    ears = np.stack([0.1 * stage.noise(600, 3) for _ in range(2)])
    for source in SCENES[scene](stage):
        side = rng.uniform(-1, 1)
        delay = round(side * HEAD_DELAY_SECONDS * SAMPLE_RATE)
        gain = 10 ** (place.uniform(-5, 5) / 20)
        ears += gain * np.stack(
            [(1 - 0.4 * side) * np.roll(source, delay), (1 + 0.4 * side) * source]
        )
    return (ears / ears.std() * 10 ** (place.uniform(-42, -26) / 20)).astype(np.float32)


def synthesise_walk(route: Sequence[tuple[str, int]], first_location: int) -> NDArray[np.float32]:
    """Scenes of so many seconds each, every one at a location of its own, fading into the next."""
    fade = FADE_SECONDS * SAMPLE_RATE
    rising = np.sqrt(np.linspace(0, 1, fade, dtype=np.float32))
    frames = sum(seconds for _, seconds in route) * SAMPLE_RATE
    walk, start = np.zeros((2, frames + fade), np.float32), 0
    for location, (scene, seconds) in enumerate(route, first_location):
        samples = synthesise(scene, location, 0, seconds + FADE_SECONDS)
        samples[:, :fade] *= rising
        samples[:, -fade:] *= rising[::-1]
        walk[:, start : start + samples.shape[1]] += samples
        start += seconds * SAMPLE_RATE
    return walk[:, fade // 2 :][:, :frames]
