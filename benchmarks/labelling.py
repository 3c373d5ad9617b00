"""How many answers a project needs, and how quick it is with a week of audio.

python benchmarks/labelling.py answers DATA WORK [--statistics] [--walks]
python benchmarks/labelling.py week DATA WORK
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import soundscene
from soundscene.audio import first_window, write_wav
from soundscene.parallel import Workers
from soundscene.project import Project
from soundscene.project.folder import open_folder
from soundscene.project.store import Finished, KnownFile, StoredWindow

GOAL, BUDGET, MOST = 0.85, 60, 250
WEEK_WINDOWS = 60_480


def shuffled_files(data, folder):
    """The clips under names that say nothing. Returns each file's spans with their true labels."""
    clips, truth = soundscene.load_dataset(data).clips, {}
    folder.mkdir(parents=True, exist_ok=True)
    for clip, number in zip(clips, np.random.default_rng(0).permutation(len(clips)), strict=True):
        truth[str(shutil.copyfile(clip.path, folder / f"{number}.flac"))] = [(0, 10, clip.label)]
    return truth


def walks(data, folder):
    """Each recording's clips in a row, six recordings to a walk, cut off the 10 s grid."""
    rng, places, truth = np.random.default_rng(0), {}, {}
    for clip in soundscene.load_dataset(data).clips:
        places.setdefault(clip.place, []).append(clip)
    order = [list(places.values())[at] for at in rng.permutation(len(places))]
    folder.mkdir(parents=True, exist_ok=True)
    for number, first in enumerate(range(0, len(order), 6)):
        parts, spans, at = [], [], 0.0
        for clips in order[first : first + 6]:
            samples = np.hstack([first_window(clip.path, 10).samples for clip in clips])
            parts.append(samples[:, rng.integers(3 * 44_100) :])
            spans.append((at, at := at + parts[-1].shape[1] / 44_100, clips[0].label))
        write_wav(folder / f"{number}.wav", np.hstack(parts), 44_100)
        truth[str(folder / f"{number}.wav")] = spans
    return truth


def label_of(truth, file, start, end):
    """As a listener would answer: None unless one scene fills 80% of the stretch."""
    seconds = {}
    for first, last, label in truth[file]:
        seconds[label] = seconds.get(label, 0) + max(min(last, end) - max(first, start), 0)
    best = max(seconds, key=seconds.get)
    return best if seconds[best] >= 0.8 * (end - start) else None


def opened(folder, audio, system):
    for name in "labels.csv", "history.jsonl":
        (folder / name).unlink(missing_ok=True)
    system = soundscene.load_system(system)
    project = Project(folder, open_folder(folder, [audio]), system, None, Workers())
    project.embed(wait=True)
    return project


def unanswered(project, truth):
    """The windows without an answer that have a true label, with their files and those labels."""
    learner = project.learner()
    corpus, paths = learner.corpus, project.recordings.paths
    spans = {
        n: (paths[corpus.digest(n)], corpus.start[n], corpus.end[n])
        for n in np.flatnonzero(learner.open)
    }
    return [(n, span, label) for n, span in spans.items() if (label := label_of(truth, *span))]


def curve(project, truth, ask, count):
    """The share of the rest that is named right, after each answer. A skip counts as one."""
    shares = []
    for _ in range(count):
        question = ask(project, len(shares))
        span = question.file, question.start, question.end
        project.label_all([span], label_of(truth, *span))
        learner, (windows, _, labels) = (
            project.learner(),
            zip(*unanswered(project, truth), strict=True),
        )
        said = (
            np.array(learner.classes)[learner.logits(np.array(windows)).argmax(axis=1)]
            if learner.classes
            else None
        )
        shares.append(np.mean(said == np.array(labels)))
    return shares


def answers(data, work, system="pretrained", in_walks=False, runs=10):
    name = "walks" if in_walks else "clips"
    truth, folder = (
        (walks if in_walks else shuffled_files)(data, work / name),
        work / f"{name}-{system}",
    )
    with opened(folder, work / name, system) as project:
        chosen = curve(project, truth, lambda p, _: p.next_question(), BUDGET)
        model = project.save_model(work / "model", overwrite=True)
        right = []
        for _, (file, start, end), label in unanswered(project, truth):
            window = first_window(file, end - start, start=start, end=end)
            right.append(
                model.predict(window.samples, sample_rate=window.sample_rate).label == label
            )
        chosen += curve(project, truth, lambda p, _: p.next_question(), BUDGET)
    by_chance = []
    for seed in range(runs):
        with opened(folder, work / name, system) as project:
            project._rng = np.random.default_rng(seed)
            by_chance.append(curve(project, truth, lambda p, _: p.random_question(), MOST))
    mean = np.mean(by_chance, axis=0)
    return {
        "saved model after 60": np.mean(right),
        "chosen, after 30, 60, 100": [chosen[n - 1] for n in (30, 60, 100)],
        "random, after 30, 60, 100": [mean[n - 1] for n in (30, 60, 100)],
        "answers for 85%, chosen": _reached(chosen),
        "answers for 85%, random": _reached(mean),
    }


def _reached(shares):
    """From when on it stays there for ten answers."""
    held = [n + 1 for n in range(len(shares)) if min(shares[n : n + 10]) >= GOAL]
    return held[0] if held else None


def week(data, work, windows_per_file):
    """Real vectors with noise, as if a week had been embedded. The audio is empty files."""
    shuffled_files(data, work / "clips")
    audio, folder = work / f"week-{windows_per_file}", work / f"week-{windows_per_file}-project"
    shutil.rmtree(folder, ignore_errors=True)
    with opened(work / "clips-pretrained", work / "clips", "pretrained") as small:
        real = small.embedder.store.vectors(range(406))
    audio.mkdir(exist_ok=True)
    for number in range(WEEK_WINDOWS // windows_per_file):
        (audio / f"{number}.wav").touch()
    project = Project(folder, open_folder(folder, [audio]), small.system, None, Workers())
    rng, noise = np.random.default_rng(0), 0.3 * real.std(axis=0)
    for path in project.recordings.files:
        digest = f"{int(Path(path).stem):032}"
        vectors = real[rng.integers(406, size=windows_per_file)]
        vectors = vectors + noise * rng.standard_normal(vectors.shape, np.float32)
        windows = [
            (StoredWindow(digest, 10.0 * n, 10.0 * n + 10, -40, False), v)
            for n, v in enumerate(vectors)
        ]
        file = KnownFile(*project.recordings.identify(path)[:3], digest)
        project.embedder.store.add(
            [file], windows, [(Finished(digest, 10.0 * windows_per_file, 48_000), b"")]
        )
    project.close()
    measure = [sys.executable, __file__, "measure", data, folder]
    return [json.loads(subprocess.check_output(measure)) for _ in ("first", "again")][1]


def measure(folder):
    began = time.perf_counter()
    project = soundscene.open_project(folder)
    question = project.next_question()
    reopening, seconds = time.perf_counter() - began, []
    for number in range(300):
        began = time.perf_counter()
        project.label(question.file, question.start, question.end, f"scene {number % 15}")
        question = project.next_question()
        project.progress()
        seconds.append(time.perf_counter() - began)
    began = time.perf_counter()
    project.similar(question.file, question.start, question.end)
    similar, _ = time.perf_counter() - began, project.unlike_labelled()
    return {
        "answers": project.progress().answers,
        "reopening with imports and a question, s": reopening,
        "answer to next question, median s": np.median(seconds),
        "answer to next question, longest s": max(seconds),
        "more like this, s": similar,
        "unlike anything labelled, s": time.perf_counter() - began - similar,
        "peak memory, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["answers", "week", "measure"])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--statistics", action="store_true")
    parser.add_argument("--walks", action="store_true")
    given = parser.parse_args()
    if given.what == "answers":
        system = "statistics" if given.statistics else "pretrained"
        result = answers(given.data, given.work, system, given.walks)
    elif given.what == "week":
        result = {f"files of {10 * n} s": week(given.data, given.work, n) for n in (360, 6)}
    else:
        result = measure(given.work)
    print(json.dumps(result, indent=2))
