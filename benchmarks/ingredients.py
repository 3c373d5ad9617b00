"""What each part of compact is worth, and what --init and --teacher gain.

    python benchmarks/ingredients.py DATA WORK

DATA has mono clips and four folds. Each row is trained on every fold with every seed, and held
against the first row of its table, seed by seed. WORK keeps the results, so a rerun carries on.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import devices
import numpy as np
from robustness import through

import soundscene
from soundscene.datasets import Manifest
from soundscene.evaluation import metrics
from soundscene.training.networks import statistics
from soundscene.training.networks.compact import Compact


class LinearAlone(Compact):
    def cnn_logits(self, pieces):
        return 0


class CnnAlone(Compact):
    def linear_logits(self, pieces):
        return 0


class NoSpectrum(Compact):
    measures = (statistics.fine_structure, statistics.texture)


class NoFineStructure(Compact):
    measures = (statistics.spectrum, statistics.texture)


class NoTexture(Compact):
    measures = (statistics.spectrum, statistics.fine_structure)


class LevelKept(Compact):
    def without_level(self, pieces):
        return pieces


def network(variant):
    return {"network.name": f"ingredients:{variant.__name__}"}


# Two ingredients more than compact has: the first table is why it lacks them.
CANDIDATE = {"gain_db": 18, "weight_decay": 0.05}
VARIANTS = {
    "candidate": {},
    "without retraining on the validation clips": {"validation_share": 0.15, "retrain": False},
    "without the linear branch": network(CnnAlone),
    "without the CNN": network(LinearAlone),
    "without the fine structure": network(NoFineStructure),
    "without the texture": network(NoTexture),
    "without the mean spectrum": network(NoSpectrum),
    "with the level kept": network(LevelKept),
    "with full trust in the CNN": {"network.options.trust_in_cnn": 1},
    "without random responses": {"device_share": 0},
    "without random gain": {"gain_db": 0},
    "without weight decay": {"weight_decay": 0},
    "with 64 bands": {"bands": 64},
    "with mixup": {"mixup_alpha": 0.3, "mixup_per_example": True},
}
TABLES = {
    "Recipe": list(VARIANTS),
    "Teacher": ["candidate", "the teacher", "its student"],
    "Few new recordings": ["from scratch", "with --init"],
    "Few recordings of new classes": ["new classes from scratch", "new classes with --init"],
}
TEACHER_SEEDS = range(3)


class Trial:
    """One fold and one seed."""

    def __init__(self, data, work: Path, device: str, fold: int, seed: int):
        self.manifest = soundscene.load_dataset(data)
        self.work, self.device, self.fold, self.seed = work, device, fold, seed

    def folder(self, name, seed=None):
        run = f"fold-{self.fold}-seed-{self.seed if seed is None else seed}"
        return self.work / run / name.replace(" ", "-")

    def train(self, name, clips, settings=(), **options):
        # Calibration changes no label, so the run that validates can be skipped.
        return soundscene.train(
            Manifest.of(clips, name),
            self.folder(name),
            settings={"validation_share": 0, **CANDIDATE, **dict(settings)},
            seed=self.seed,
            threads=1,
            device=self.device,
            keep_finished=True,
            **options,
        )

    def model(self, name):
        side = [clip for clip in self.manifest.clips if clip.fold != self.fold]
        if name in VARIANTS:
            return self.train(name, side, VARIANTS[name])
        if name in ("the teacher", "its student"):
            members = [self.folder("candidate", seed) for seed in TEACHER_SEEDS]
            teacher = soundscene.ensemble(members, self.folder(f"{name} joined"), overwrite=True)
            return teacher if name == "the teacher" else self.train(name, side, teacher=teacher)

        # The next fold stands for new recordings: one location of each class.
        next_fold = self.fold % len(self.manifest.folds) + 1
        earlier = [clip for clip in side if clip.fold != next_fold]
        first = {clip.label: clip.location for clip in reversed(side) if clip.fold == next_fold}
        few = [clip for clip in side if first.get(clip.label) == clip.location]
        if name.startswith("new classes"):
            new = self.manifest.classes[::3]
            earlier = [clip for clip in earlier if clip.label not in new]
            few = [clip for clip in few if clip.label in new]
        start = self.train(f"{name} start", earlier) if name.endswith("--init") else None
        return self.train(name, few, init=start)

    def result(self, name):
        """The true and the predicted label of each held-out clip, for each way of hearing it."""
        path = self.folder(name).with_suffix(".json")
        if not path.exists():
            model, result = soundscene.load(self.model(name), threads=1), {}
            for heard, data in conditions(self.manifest, self.work).items():
                known = Manifest.of((c for c in data.clips if c.label in model.classes), heard)
                outcomes = soundscene.evaluate(model, known, fold=self.fold).outcomes
                result[heard] = [(outcome.clip.label, outcome.label) for outcome in outcomes]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(result))
        return json.loads(path.read_text())


def conditions(manifest, work):
    others = {d.__name__: through(d, manifest, work) for d in (devices.phone, devices.gain)}
    return {"same microphone": manifest, **others}


def run(data, work, device, job):
    name, fold, seed = job
    return Trial(data, work, device, fold, seed).result(name)


def accuracy(pairs):
    names = sorted({truth for truth, _ in pairs})
    numbers = np.array([[names.index(n) if n in names else -1 for n in pair] for pair in pairs])
    return 100 * metrics.accuracy(*numbers.T)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rows", nargs="+", help="only those whose names hold one of these words")
    arguments = parser.parse_args()
    manifest, seeds = soundscene.load_dataset(arguments.data), range(arguments.seeds)
    heard = list(conditions(manifest, arguments.work))
    job = partial(run, arguments.data, arguments.work, arguments.device)
    with ProcessPoolExecutor(arguments.processes, get_context("spawn")) as pool:
        for title in arguments.tables:
            print(f"\n| {title} | {' | '.join(heard)} |\n" + "| --- " * (1 + len(heard)) + "|")
            if title == "Teacher":
                list(pool.map(job, product(["candidate"], manifest.folds, TEACHER_SEEDS)))
            reference, *others = TABLES[title]
            rows = [reference, *(n for n in others if any(w in n for w in arguments.rows or [""]))]
            jobs = [(n, fold, s) for n, s, fold in product(rows, seeds, manifest.folds)]
            results, first = pool.map(job, jobs), None
            for name in rows:
                by_seed = [[next(results) for _ in manifest.folds] for _ in seeds]
                scores = np.array(
                    [[accuracy([p for r in rs for p in r[h]]) for rs in by_seed] for h in heard]
                )
                cells = [f"{mean:.1f}" for mean in scores.mean(axis=1)]
                if first is None:
                    first = scores
                else:
                    cells = [
                        f"{cell} ({gain.min():+.1f} to {gain.max():+.1f})"
                        for cell, gain in zip(cells, scores - first, strict=True)
                    ]
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
