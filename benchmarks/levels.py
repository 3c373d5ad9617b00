"""The level meter's error and cost: python benchmarks/levels.py [MODEL]

The error is that of steady tones, a twelfth of an octave apart, against the formula of IEC 61672-1.
The cost is CPU time on one thread, for ten minutes of mono noise at 44.1 kHz; the least of 5 runs.
"""

import argparse
import time
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import soundscene
from soundscene.timeline.levels import equivalent_db, measure_levels

RATES = (8000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000, 96_000, 192_000, 384_000)


def curve_db(hz: float) -> float:
    gain = 12194**2 * hz**4 / (hz**2 + 20.6**2) / (hz**2 + 12194**2)
    return 2.0 + 20 * np.log10(gain / np.hypot(hz, 107.7) / np.hypot(hz, 737.9))


def levels(samples: np.ndarray, rate: int) -> np.ndarray:
    pieces = np.split(samples, range(40 * rate, len(samples), 40 * rate))
    return np.concatenate([measure_levels(piece[None], rate) for piece in pieces])


def error_db(hz: float, rate: int) -> float:
    tone = np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(3 * rate) / rate)
    return abs(equivalent_db(levels(tone.astype(np.float32), rate)[8:]) - curve_db(hz))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="everyday")
    model = soundscene.load(parser.parse_args().model, threads=1)
    noise = np.random.default_rng(0).normal(0, 0.05, 600 * 44_100).astype(np.float32)
    with threadpool_limits(1):
        for rate in RATES:
            tones = np.geomspace(31.5, min(12_500, 0.4 * rate), 105)
            print(f"{rate:>7} Hz: at most {max(error_db(hz, rate) for hz in tones):.2f} dB off")
        for name, work in {
            "The levels": lambda: levels(noise, 44_100),
            "The whole timeline": lambda: model.timeline(noise, sample_rate=44_100),
        }.items():
            seconds = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5))
            print(f"{name}: {seconds:.3f} s")


if __name__ == "__main__":
    main()
