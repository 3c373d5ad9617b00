"""Accuracy through made-up devices, and what is called unfamiliar.

    soundscene compare DATA compact --out runs --seeds 3
    python benchmarks/robustness.py DATA runs compact

DATA has mono clips and folds. Figures are pooled over every fold and seed in the folder.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import devices
import numpy as np
import soundfile

import soundscene
from soundscene.datasets import Manifest
from soundscene.evaluation import measure
from soundscene.systems import HeadSystem

DEVICES = {"phone": devices.phone, "gain": devices.gain, "lossy": devices.lossy}
STRANGE_SOUNDS = {
    "tones": devices.tone,
    "white noise": devices.white_noise,
    "synthetic speech": devices.synthetic_speech,
}
LEVELS_DB = (-55, -45, -35, -25, -15)


def through(device, manifest: Manifest, folder: Path) -> Manifest:
    """The dataset as the device would have recorded it. Files already in `folder` are kept."""
    folder = folder.absolute() / device.__name__
    folder.mkdir(parents=True, exist_ok=True)
    made = {path.stem: path for path in folder.iterdir()}
    clips = []
    for number, clip in enumerate(manifest.clips):
        rng, stem = np.random.default_rng([2027, number]), folder / str(number)
        path = made.get(stem.name) or device(*soundfile.read(clip.path), rng, stem)
        clips.append(clip._replace(path=str(path)))
    return Manifest.of(clips, device.__name__)


def models_of(runs: Path, system: str):
    """(fold, seed, model) for each model that `compare` left."""
    for folder in sorted(runs.glob(f"fold-*-seed-*/{system}")):
        fold, seed = map(int, re.findall(r"\d+", folder.parent.name))
        yield fold, seed, soundscene.load(folder)


def outcomes_by_seed(models, manifest: Manifest) -> dict[int, list]:
    outcomes = defaultdict(list)
    for fold, seed, model in models:
        outcomes[seed] += soundscene.evaluate(model, manifest, fold=fold).outcomes
    return outcomes


def left_out_scenes(manifest: Manifest, system: str) -> float:
    """The share of a scene's clips that a model trained on all other scenes calls unfamiliar.

    compact judges that on fixed statistics, so one epoch gives the same as a whole run.
    """
    is_head = isinstance(soundscene.load_system(system), HeadSystem)
    shares, options = [], {"system": system, "epochs": None if is_head else 1}
    for scene in manifest.classes:
        others = Manifest.of((clip for clip in manifest.clips if clip.label != scene), scene)
        with tempfile.TemporaryDirectory() as scratch:
            model = soundscene.train(others, Path(scratch, "model"), **options)
            said = model.predict_many(clip.path for clip in manifest.clips if clip.label == scene)
            shares.append(np.mean([prediction.status == "unfamiliar" for prediction in said]))
    return np.mean(shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("runs", type=Path)
    parser.add_argument("system")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the devices' recordings")
    parser.add_argument("--second-device", action="store_true", help="for a finished recipe only")
    arguments = parser.parse_args()
    manifest = soundscene.load_dataset(arguments.data)
    models = list(models_of(arguments.runs, arguments.system))
    chosen = DEVICES | ({"second device": devices.wearable} if arguments.second_device else {})

    print("| Heard through | Accuracy | By seed | Calibration error | Unfamiliar |")
    print("| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, device in {"same microphone": None, **chosen}.items():
            data = (
                through(device, manifest, arguments.keep or Path(scratch)) if device else manifest
            )
            seeds = [measure(outcomes) for outcomes in outcomes_by_seed(models, data).values()]
            accuracy, error, strange = np.mean(
                [(s.accuracy, s.calibration_error, s.unfamiliar / s.clips) for s in seeds], axis=0
            )
            each = ", ".join(f"{100 * seed.accuracy:.1f}" for seed in seeds)
            print(f"| {name} | {accuracy:.1%} | {each} | {error:.3f} | {strange:.1%} |", flush=True)

    rng = np.random.default_rng(2027)
    for name, make in STRANGE_SOUNDS.items():
        sounds = [
            make(10, 44_100, rng, level_db=level) for level, _ in product(LEVELS_DB, range(8))
        ]
        said = [p for *_, model in models for p in model.predict_many(sounds, sample_rate=44_100)]
        print(f"| {name} | | | | {np.mean([p.status == 'unfamiliar' for p in said]):.1%} |")
    print(f"| a scene left out | | | | {left_out_scenes(manifest, arguments.system):.1%} |")


if __name__ == "__main__":
    main()
