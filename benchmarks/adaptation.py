"""What `adapt` gains through one measured microphone at a time, and what few scenes cost.

    python benchmarks/accuracy.py TEST_DATA compact --only scenes --keep runs
    python benchmarks/adaptation.py TEST_DATA runs compact

The microphones are dealt out to the four folds' models. A fold's recordings are halved: each half
in turn gives the audio to adapt on, and the other is scored. A refusal leaves the model as it was.
"""

import argparse
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile

import soundscene
from soundscene.datasets import Manifest, held_out_clips
from soundscene.evaluation.impulse_responses import ImpulseResponse

CLIPS = 30  # five minutes
FEWEST_CLIPS = 3  # the 30 s that `adapt` asks for


def choices(clips, rng):
    """By name: the clips to adapt on, and those of them that have their label."""
    clips = [clips[index] for index in rng.permutation(len(clips))]
    labels = [clip.label for clip in clips]
    scenes = [name for name in dict.fromkeys(labels) if labels.count(name) >= FEWEST_CLIPS]
    return {
        "five minutes": (clips[:CLIPS], []),
        "five minutes, a third labelled": (clips[:CLIPS], clips[: CLIPS // 3]),
        "one scene": ([clip for clip in clips if clip.label in scenes[:1]], []),
        "two scenes": ([clip for clip in clips if clip.label in scenes[:2]], []),
    }


def trials(model, clips, response: Path | None, rng):
    """For each half and choice: its name, whether it was refused, and (truth, before, after)."""
    microphone = response and ImpulseResponse.read(response)
    with tempfile.TemporaryDirectory() as scratch:
        clips = [c._replace(name=c.path, path=f"{scratch}/{n}.wav") for n, c in enumerate(clips)]
        for clip in clips:
            samples, rate = soundfile.read(clip.name, dtype="float32")
            heard = microphone.convolve(samples, rate) if response else samples
            soundfile.write(clip.path, heard, rate, "FLOAT")
        places = list(dict.fromkeys(clip.place for clip in clips))
        first = {places[index] for index in rng.permutation(len(places))[::2]}
        halves = [[c for c in clips if (c.place in first) == side] for side in (True, False)]
        for given, scored in (halves, halves[::-1]):
            before = labels_of(model, scored)
            for name, (audio, labelled) in choices(given, rng).items():
                try:
                    adapted = soundscene.adapt(
                        model,
                        [clip.path for clip in audio],
                        Path(scratch, "adapted"),
                        labelled=Manifest.of(labelled, "labels") if labelled else None,
                        threads=model.threads,
                        overwrite=True,
                    )
                except soundscene.DatasetError:
                    adapted = None
                after = labels_of(adapted, scored) if adapted else before
                truths = [clip.label for clip in scored]
                yield name, adapted is None, list(zip(truths, before, after, strict=True))


def labels_of(model, clips):
    return [prediction.label for prediction in model.predict_many(clip.path for clip in clips)]


def accuracies(rows):
    """The mean of the classes' recalls, before and after."""
    truths, *said = np.array(rows, dtype=object).T
    return [np.mean([np.mean(each[truths == c] == c) for c in set(truths)]) for each in said]


def measure(root: Path, runs: Path, system: str, seed=0, every=1, threads=None):
    """By (microphone, choice): the accuracy before, the accuracy after, and the share refused."""
    scenes, rng = soundscene.load_dataset(root / "scenes"), np.random.default_rng(seed)
    responses = sorted((root / "microphones").glob("*.wav"))[::every]
    dealt = [*zip(responses, cycle(scenes.folds)), *((None, fold) for fold in scenes.folds)]
    rows, refusals = defaultdict(list), defaultdict(list)
    for response, fold in dealt:
        model = soundscene.load(runs / f"fold-{fold}-seed-{seed}" / system, threads=threads)
        for name, refused, said in trials(model, held_out_clips(scenes, fold=fold), response, rng):
            key = "measured" if response else "that of training", name
            rows[key] += said
            refusals[key].append(refused)
    return {key: (*accuracies(rows[key]), np.mean(refusals[key])) for key in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("system")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="take only every so many microphones")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    figures = measure(given.data, given.runs, given.system, given.seed, given.every, given.threads)
    print("| Microphone | Audio | Before | After | Refused |")
    print("| --- " * 5 + "|")
    for names, shares in figures.items():
        print("|", " | ".join([*names, *(f"{share:.1%}" for share in shares)]), "|")


if __name__ == "__main__":
    main()
