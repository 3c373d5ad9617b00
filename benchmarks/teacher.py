"""What a `pretrained` teacher adds to `compact`, with all labels and with few.

    python benchmarks/teacher.py TEST_DATA runs

With few labels, half of each class's training recordings keep theirs, and the teacher sees only
those. The other half is the unlabelled audio.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import soundscene
from soundscene.datasets import Manifest, training_clips
from soundscene.evaluation import measure


def halved(clips):
    places = defaultdict(dict)
    for clip in clips:
        places[clip.label].setdefault(clip.place, len(places[clip.label]))
    return [[c for c in clips if places[c.label][c.place] % 2 == half] for half in (0, 1)]


def students(clips, folder: Path, **options):
    """By name, each as it is trained. No places are held out: that would only calibrate."""

    def train(name, data, **more):
        manifest = Manifest.of(data, name)
        return soundscene.train(manifest, folder / name, keep_finished=True, **options, **more)

    compact = {"system": "compact", "settings": {"validation_share": 0}}
    teacher = train("teacher", clips, system="pretrained")
    yield "all labels, with a teacher", train("taught", clips, teacher=teacher, **compact)
    labelled, rest = halved(clips)
    yield "half the labels", train("half", labelled, **compact)
    compact["teacher"] = train("half-teacher", labelled, system="pretrained")
    yield "… with a teacher", train("half-taught", labelled, **compact)
    unlabelled = [clip.path for clip in rest]
    yield "… and the rest unlabelled", train("loose", labelled, unlabelled=unlabelled, **compact)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    scenes, seed, runs = soundscene.load_dataset(given.data / "scenes"), given.seed, given.runs
    tests = None, given.data / "microphones"
    outcomes = defaultdict(lambda: ([], []))
    for fold in scenes.folds:
        clips, folder = training_clips(scenes, fold=fold), runs / f"teacher-{fold}-seed-{seed}"
        for name, model in students(clips, folder, seed=seed, threads=given.threads):
            for each, responses in zip(outcomes[name], tests, strict=True):
                options = {"fold": fold, "impulse_responses": responses, "seed": seed}
                each += soundscene.evaluate(model, scenes, **options).outcomes
    print("| Training | scenes | microphones |")
    print("| --- " * 3 + "|")
    for name, both in outcomes.items():
        print("|", " | ".join([name, *(f"{measure(each).accuracy:.1%}" for each in both)]), "|")


if __name__ == "__main__":
    main()
