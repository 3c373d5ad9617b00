"""The front end against librosa, on one thread: python benchmarks/features.py DATA

DATA/binaural holds stereo FLAC clips of 10 s at 48 kHz. Times are CPU time for one clip.
"""

import argparse
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits
from timing import side_by_side, table_row

from soundscene.audio import Window, cut_windows, open_audio
from soundscene.features import Plane, hpss_log_mel, log_mel, make_planes

RATE = 48_000
VIEWS = [
    Plane(sample_rate=RATE, view=view, gain="peak")
    for view in ("mono", "left", "right", "mid", "side")
]
Features = Callable[[np.ndarray], np.ndarray]


def librosa_log_mel(samples: np.ndarray) -> np.ndarray:
    return np.log(librosa.feature.melspectrogram(y=samples, sr=RATE, hop_length=1024) + 1e-10)


def librosa_views(samples: np.ndarray) -> np.ndarray:
    left, right = samples = samples / np.abs(samples).max()
    mid_side = np.stack([left + right, left - right]) / 2
    return np.concatenate([librosa_log_mel(view) for view in (mid_side[:1], samples, mid_side)])


def librosa_hpss(samples: np.ndarray) -> np.ndarray:
    parts = librosa.decompose.hpss(np.abs(librosa.stft(samples[0], hop_length=1024)))
    return np.log(librosa.feature.melspectrogram(S=np.stack(parts) ** 2, sr=RATE) + 1e-10)


def our_views(samples: np.ndarray) -> np.ndarray:
    return np.stack(list(make_planes(Window(samples, RATE, 0, 10), VIEWS).values()))


WORK: dict[str, tuple[Features, Features]] = {
    "Log-mel, stereo": (librosa_log_mel, lambda x: log_mel(x, sample_rate=RATE)),
    "Mono, LR and MS views together": (librosa_views, our_views),
    "HPSS log-mel, one channel": (librosa_hpss, lambda x: hpss_log_mel(x[0], sample_rate=RATE)),
}


def first_window(path: Path) -> np.ndarray:
    with open_audio(path) as recording:
        return next(cut_windows(recording, 10)).samples.copy()


def on_each(features: Features, clips: list[np.ndarray]) -> Callable[[], np.ndarray]:
    turns = cycle(clips)
    return lambda: features(next(turns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    clips = [first_window(path) for path in sorted(arguments.data.glob("binaural/*.flac"))]
    if not clips:
        parser.error(f"{arguments.data / 'binaural'} holds no FLAC files")
    print("| Work | librosa | soundscene | Ratio |\n| --- | --- | --- | --- |")
    for work, (baseline, ours) in WORK.items():
        np.testing.assert_allclose(ours(clips[0]), baseline(clips[0]), atol=1e-3)
        contenders = {"librosa": on_each(baseline, clips), "soundscene": on_each(ours, clips)}
        with threadpool_limits(1):
            timings = side_by_side(contenders, runs=arguments.runs, clock=time.process_time)
        print(table_row(work, *timings.values()))


if __name__ == "__main__":
    main()
