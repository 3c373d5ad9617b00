"""Timelines and `listen` on walks with known scenes: python benchmarks/walks.py DATA MODEL...

DATA is a dataset of short mono clips with folds. The models are trained with --fold 1, 2 and so
on, in that order, and each hears walks joined from the clips of its own held-out fold. A scene
lasts from 30 to 90 s and starts anywhere in a clip, so no boundary favours the windows.
"""

import argparse
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise, product
from pathlib import Path

import numpy as np

import soundscene
from soundscene.audio import open_audio, to_mono
from soundscene.datasets import held_out_clips
from soundscene.live import Listener

SHORTEST_SECONDS, LONGEST_SECONDS = 30, 90
TICK_SECONDS = 0.1
# name: whether a scene keeps to one location, and the seconds over which scenes fade into another
KINDS = {
    "Any clips of the scene": (False, 0),
    "The same, fading over 10 s": (False, 10),
    "One location for each scene": (True, 0),
}

Sounds = dict[str, dict[str, list[np.ndarray]]]  # by label and location


@dataclass
class Walk:
    samples: np.ndarray
    rate: int
    starts: list[float]
    labels: list[str]


@dataclass
class Tally:
    right: list[float] = field(default_factory=list)
    changes: int = 0
    true_changes: int = 0
    errors: list[float] = field(default_factory=list)
    answers: list[tuple[bool, float, bool]] = field(default_factory=list)  # right, sure, unfamiliar

    def add(self, walk: Walk, starts: list[float], labels: list[str | None]) -> None:
        """Each label holds from its start until the next one's."""
        ticks = np.arange(starts[0], len(walk.samples) / walk.rate, TICK_SECONDS)
        said = np.array(labels)[np.searchsorted(starts, ticks, "right") - 1]
        truth = np.array(walk.labels)[np.searchsorted(walk.starts, ticks, "right") - 1]
        self.right.append(float(np.mean(said == truth)))
        self.changes += len(starts) - 1
        self.true_changes += len(walk.starts) - 1

    def cells(self) -> str:
        median, late = np.percentile(self.errors, [50, 90])
        ratio = self.changes / self.true_changes
        return f"{np.mean(self.right):.1%} | {ratio:.2f}× | {median:.1f} s | {late:.1f} s"

    def live_cells(self) -> str:
        right, confidence, unfamiliar = np.array(self.answers).T
        gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), right - confidence)
        shares = len(self.errors) / self.true_changes, confidence.mean()
        shares += abs(gaps).sum() / len(right), unfamiliar.mean()
        return " | ".join([self.cells(), *(f"{share:.1%}" for share in shares)])


def read_sounds(clips) -> tuple[Sounds, int]:
    sounds: Sounds = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        with open_audio(clip.path) as recording:
            samples = to_mono(np.concatenate(list(recording.blocks()), axis=1))[0]
        sounds[clip.label][clip.location].append(samples)
    return sounds, recording.sample_rate


def make_walk(
    sounds: Sounds, rate: int, one_location: bool, fade_seconds: float, rng: np.random.Generator
) -> Walk:
    """Every scene once, so that the share of time compares with a mean of class recalls."""
    labels = rng.permutation(sorted(sounds)).tolist()
    lengths = rng.integers(SHORTEST_SECONDS * rate, LONGEST_SECONDS * rate, len(labels))
    edges, fade = np.cumsum([0, *lengths]), round(fade_seconds * rate)
    samples = np.zeros(edges[-1] + fade, np.float32)
    rising = np.sqrt(np.linspace(0, 1, fade, dtype=np.float32))
    for label, start, length in zip(labels, edges, lengths, strict=False):
        places = [[(clip, place) for clip in place] for place in sounds[label].values()]
        pool = [pair for place in places for pair in place]
        clips = pool[rng.integers(len(pool))][1] if one_location else [clip for clip, _ in pool]
        order = rng.permutation(len(clips))
        joined = np.concatenate([clips[at] for at in order])
        scene = np.resize(np.roll(joined, rng.integers(len(joined))), length + fade)
        scene[:fade] *= rising
        scene[length:] *= rising[::-1]
        samples[start : start + length + fade] += scene
    return Walk(samples[fade // 2 :][: edges[-1]], rate, (edges[:-1] / rate).tolist(), labels)


def measure_timeline(model, walk: Walk, tally: Tally, **options) -> None:
    """The error of a boundary is the time from each true one to the nearest that was found."""
    segments = model.timeline(walk.samples, sample_rate=walk.rate, **options)
    starts = [segment.start for segment in segments]
    tally.add(walk, starts, [segment.label for segment in segments])
    tally.errors += [min(abs(start - true) for start in starts) for true in walk.starts[1:]]


def measure_listen(model, walk: Walk, tally: Tally) -> None:
    """The delay is the time until a new scene is first named, for those that are named at all."""
    listener = Listener(model, walk.rate)
    blocks = np.array_split(walk.samples, len(walk.samples) // walk.rate)
    moments = [moment for block in blocks for moment in listener.push(block)]
    changes = [moments[0], *(now for last, now in pairwise(moments) if now.label != last.label)]
    tally.add(walk, [moment.end for moment in changes], [moment.label for moment in changes])
    spans = pairwise([*walk.starts[1:], np.inf])
    for label, (start, end) in zip(walk.labels[1:], spans, strict=True):
        named = [m.end - start for m in moments if m.label == label and start <= m.end < end]
        tally.errors += named[:1]
    for moment in moments:
        right = moment.label == walk.labels[bisect(walk.starts, moment.end) - 1]
        tally.answers.append((right, moment.confidence or 0, moment.status == "unfamiliar"))


def print_table(columns: str, rows: dict[str, str]) -> None:
    columns = f"Walks | Time right | Changes against truth | {columns}"
    print(f"\n| {columns} |\n|{' --- |' * len(columns.split('|'))}")
    for name, cells in rows.items():
        print(f"| {name} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--walks", type=int, default=5, help="of each kind, for each fold")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["timeline", "listen"])
    parser.add_argument("--first-fold", type=int, default=1, help="that of the first model")
    arguments = parser.parse_args()
    manifest = soundscene.load_dataset(arguments.data)
    offline: dict[str, Tally] = defaultdict(Tally)
    live: dict[str, Tally] = defaultdict(Tally)
    accuracies = []
    for fold, folder in enumerate(arguments.models, arguments.first_fold):
        model = soundscene.load(folder, threads=1)
        accuracies.append(soundscene.evaluate(model, arguments.data, fold=fold).accuracy)
        sounds, rate = read_sounds(held_out_clips(manifest, fold=fold))
        for number, (kind, settings) in product(range(arguments.walks), KINDS.items()):
            rng = np.random.default_rng([arguments.seed, fold, number])
            walk = make_walk(sounds, rate, *settings, rng)
            if arguments.only != "timeline":
                measure_listen(model, walk, live[kind])
            if arguments.only != "listen":
                measure_timeline(model, walk, offline[kind])
                if not any(settings):
                    measure_timeline(model, walk, offline["Without smoothing"], scene_seconds=0)
    changes = next(iter((offline or live).values())).true_changes
    print(f"Clip accuracy: {np.mean(accuracies):.1%}. {changes} true changes a row.")
    if offline:
        rows = {name: tally.cells() for name, tally in offline.items()}
        print_table("Boundary error, median | 90th percentile", rows)
    if live:
        rows = {f"listen: {name}": tally.live_cells() for name, tally in live.items()}
        columns = "Delay, median | 90th percentile | Scenes named | Mean confidence"
        print_table(f"{columns} | Calibration error | Unfamiliar", rows)


if __name__ == "__main__":
    main()
