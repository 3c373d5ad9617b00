"""What a version makes of the files that 0.1.0 stored. It runs under 0.1.0 and under this one.

`make_files.py` saved 0.1.0's answers as `results.json`.
"""

import wave
from pathlib import Path

import numpy as np

import soundscene

RATE = 16_000
PITCHES = {"hum": 150, "whine": 2500, "drone": 600}


def sound(scene, seconds, take=0):
    """A tone in noise, from a generator that no version of NumPy can change."""
    steps = np.arange(round(seconds * RATE), dtype=np.uint64) + np.uint64(take * 10**7)
    for _ in range(2):
        steps = (steps ^ steps >> np.uint64(17)) * np.uint64(0x9E3779B97F4A7C15)
    noise = (steps >> np.uint64(40)) / 2**23 - 1
    pitch = PITCHES.get(scene, 0) * (1 + take % 7 / 50)
    tone = np.sin(2 * np.pi * pitch * np.arange(len(noise)) / RATE)
    return 0.1 * tone + (0.02 if pitch else 0.5) * noise


def write(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, rate, 0, "NONE", ""))
        file.writeframes(np.rint(samples.T * 32767).astype("<i2").tobytes())


def write_recordings(folder):
    for scene in PITCHES:
        for take in range(6):
            write(folder / "train" / scene / f"{'abcdef'[take]}.wav", sound(scene, 2, take))
        write(folder / "test" / scene / "a.wav", sound(scene, 2, 15))
    parts = [sound("hum", 9.3), sound("whine", 12, 1), np.zeros(6 * RATE), sound("drone", 10.2, 2)]
    write(folder / "walk.wav", np.concatenate(parts))
    write(folder / "clips/hum.wav", sound("hum", 2, 8))
    write(folder / "clips/short.wav", sound("whine", 0.7, 9))
    write(folder / "clips/mixed.wav", sound("hum", 3.3, 10) + sound("drone", 3.3, 11))
    write(folder / "clips/stereo.wav", np.stack([sound("drone", 6, 12), sound("hum", 6)]), 44_100)
    write(folder / "clips/noise.wav", sound("noise", 2))
    write(folder / "clips/silence.wav", np.zeros(2 * RATE))


def predictions(model, folder):
    said = {path.name: model.predict(path) for path in sorted(folder.glob("clips/*.wav"))}
    return {name: fields(each, "label status confidence scores") for name, each in said.items()}


def timeline(model, folder, **options):
    segments = model.timeline(folder / "walk.wav", **options)
    return [fields(each, "start end label status confidence level_db") for each in segments]


def model_results(name, folder):
    model = soundscene.load(folder / name, threads=1)
    return {
        "predictions": predictions(model, folder),
        "timeline": timeline(model, folder),
        "unsmoothed": timeline(model, folder, hop=0.5, scene_seconds=0),
    }


def table_results(name, folder):
    clips = soundscene.load_dataset(folder / name).clips
    return [[Path(c.path).relative_to(folder).as_posix(), c.start, c.end, c.label] for c in clips]


def fields(result, names):
    return {name: getattr(result, name) for name in names.split()}
