"""Time and memory of whole commands as the input grows: python benchmarks/scale.py WORK

WORK gets about 4 GB of synthetic clips and their features. Linux only.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from soundscene.audio import write_wav
from soundscene.workflows.synthetic import SAMPLE_RATE, SCENES, synthesise


def measure(name, *arguments):
    command = [sys.executable, "-m", "soundscene", *map(str, arguments)]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    print(
        f"| {name} | {seconds:.2f} s | {cores:.2f} | {usage.ru_maxrss / 1024:.0f} MB |", flush=True
    )


def dataset(folder: Path, clips: int, seconds: float) -> Path:
    """Each clip differs from the others, so that none shares its features."""
    if not folder.exists():
        sounds = {scene: synthesise(scene, 0, 0, seconds + 10)[:1] for scene in SCENES}
        for number in range(clips):
            scene = list(SCENES)[number % len(SCENES)]
            (folder / scene).mkdir(parents=True, exist_ok=True)
            samples = sounds[scene][:, number : number + round(seconds * SAMPLE_RATE)]
            write_wav(folder / scene / f"{number}.wav", np.ascontiguousarray(samples), SAMPLE_RATE)
    return folder


def links(folder: Path, clip: Path, count: int) -> Path:
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.wav").symlink_to(clip)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work.absolute()
    os.environ["SOUNDSCENE_CACHE"] = str(work / "cache")
    model, clip = work / "model", dataset(work / "one", 1, 1) / "cafe" / "0.wav"
    print("| Command | Time | Cores in use | Peak memory |\n" + "| --- " * 4 + "|")
    measure("`--help`", "--help")
    brief = ("--epochs", 1, "--train-on", "train", "--overwrite")
    for clips in (2_000, 20_000):
        data = dataset(work / f"clips-{clips}", clips, 3)
        measure(
            f"`train`, one epoch on {clips:,} clips of 3 s", "train", data, "--out", model, *brief
        )
    measure("`predict`, one clip of 1 s", "predict", model, clip)
    measure("`timeline`, one clip of 1 s", "timeline", model, clip)
    measure("`info`", "info", model)
    for files in (10_000, 100_000):
        folder = links(work / f"files-{files}", clip, files)
        measure(f"`predict`, {files:,} files of 1 s", "predict", model, folder)
    measure(
        "`predict --threads 1`, 10,000 files",
        "predict",
        model,
        work / "files-10000",
        "--threads",
        1,
    )


if __name__ == "__main__":
    main()
