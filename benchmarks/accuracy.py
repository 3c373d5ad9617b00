"""Accuracy and confidence on other recordings, through other microphones, and on other people's.

    python benchmarks/accuracy.py TEST_DATA pretrained statistics

TEST_DATA holds `scenes`, `microphones` and `everyday`, as docs/architecture.md describes them.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

import soundscene
from soundscene.audio import probe
from soundscene.datasets import Manifest
from soundscene.evaluation import measure

EVERYDAY_CLASSES = ("beach", "cafe", "forest", "office", "street", "train")
# The class of `scenes` that is right for each class of `everyday`.
MATCHING = {
    "beach": "beach",
    "cafe": "cafe/restaurant",
    "car": "car",
    "forest": "forest_path",
    "library": "library",
    "metro_station": "metro_station",
    "office": "office",
    "street": "city_center",
    "supermarket": "grocery_store",
    "train": "train",
}


class Figures(NamedTuple):
    accuracy: float  # the mean of the classes' recalls
    right: float  # the share of clips
    ok: float
    confidence_if_ok: float
    right_if_ok: float

    @classmethod
    def of(cls, outcomes):
        ok = [o for o in outcomes if o.status == "ok"]
        return cls(
            measure(outcomes).accuracy,
            np.mean([o.label == o.clip.label for o in outcomes]),
            len(ok) / len(outcomes),
            np.mean([o.scores[o.label] for o in ok] or [np.nan]),
            np.mean([o.label == o.clip.label for o in ok] or [np.nan]),
        )


def ten_second_clips(manifest: Manifest, labels: dict[str, str]) -> Manifest:
    """Consecutive clips of the files with these labels, and a remainder of 5 s or more."""
    clips = []
    for clip in (clip for clip in manifest.clips if clip.label in labels):
        seconds = probe(clip.path).seconds
        clips += [
            clip._replace(label=labels[clip.label], start=start, end=min(start + 10, seconds))
            for start in map(float, range(0, int(seconds - 5) + 1, 10))
        ]
    return Manifest.of(clips, manifest.name)


def on_scenes(root: Path, system: str, seed: int, work: Path) -> dict[str, Figures]:
    scenes = soundscene.load_dataset(root / "scenes")
    tests = {"scenes": None, "microphones": root / "microphones"}
    outcomes = defaultdict(list)
    for fold in scenes.folds:
        # Where `compare` would leave it, for the other benchmarks.
        out = work / f"fold-{fold}-seed-{seed}" / system
        model = soundscene.train(
            scenes, out, system=system, seed=seed, fold=fold, keep_finished=True
        )
        for name, responses in tests.items():
            options = {"fold": fold, "impulse_responses": responses, "seed": seed}
            outcomes[name] += soundscene.evaluate(model, scenes, **options).outcomes
    others = ten_second_clips(soundscene.load_dataset(root / "everyday"), MATCHING)
    model = _train(scenes, work, system=system, seed=seed)
    outcomes["scenes to everyday"] = soundscene.evaluate(model, others).outcomes
    return {name: Figures.of(each) for name, each in outcomes.items()}


def on_everyday(root: Path, system: str, seed: int, work: Path) -> dict[str, Figures]:
    """Each recording is left out in turn."""
    manifest = soundscene.load_dataset(root / "everyday")
    clips = ten_second_clips(manifest, {name: name for name in EVERYDAY_CLASSES}).clips
    outcomes = []
    for place in dict.fromkeys(clip.place for clip in clips):
        sides = [[c for c in clips if (c.place == place) == test] for test in (False, True)]
        model = _train(Manifest.of(sides[0], "rest"), work, system=system, seed=seed)
        outcomes += soundscene.evaluate(model, Manifest.of(sides[1], "one")).outcomes
    return {"everyday": Figures.of(outcomes)}


def _train(data, work, **options):
    return soundscene.train(data, work / "model", overwrite=True, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["scenes", "everyday"])
    parser.add_argument("--keep", type=Path, help="a folder for the models")
    arguments = parser.parse_args()
    parts = {"scenes": on_scenes, "everyday": on_everyday}
    print("| System | Test | Accuracy | Clips right | By seed | `ok` | Their confidence | Right |")
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        work = (arguments.keep or Path(scratch)).absolute()
        for system in arguments.systems:
            for part in [parts[arguments.only]] if arguments.only else parts.values():
                seeds = [part(arguments.data, system, s, work) for s in range(arguments.seeds)]
                for test in seeds[0]:
                    mean = [f"{x:.1%}" for x in np.nanmean([s[test] for s in seeds], axis=0)]
                    each = ", ".join(f"{100 * seed[test].accuracy:.1f}" for seed in seeds)
                    cells = [f"`{system}`", test, *mean[:2], each, *mean[2:]]
                    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
