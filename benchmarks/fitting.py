"""Whole `train` commands: their time beside compact's, and their memory as the data grows.

python benchmarks/fitting.py DATA
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
import soxr

import soundscene

ADDED = 10


def train(table: Path, system: str, cache: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB."""
    command = [sys.executable, "-m", "soundscene", "train", table, "--system", system]
    command += ["--out", table.with_name("model"), "--overwrite"]
    environment, began = {**os.environ, "SOUNDSCENE_CACHE": str(cache)}, time.perf_counter()
    process = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def write_table(path: Path, rows) -> Path:
    path.write_text("\n".join(["file,label,identifier", *map(",".join, rows)]))
    return path


def times(clips, work: Path, turns: int) -> None:
    rows, cache = [(clip.path, clip.label, clip.location) for clip in clips], work / "cache"
    whole = write_table(work / "whole.csv", rows)
    fewer = write_table(work / "fewer.csv", rows[:-ADDED])
    seconds: dict[str, list[float]] = {}
    for _ in range(turns):
        for system in ("compact", "pretrained", "statistics"):
            shutil.rmtree(cache, ignore_errors=True)
            seconds.setdefault(f"{system}, empty cache", []).append(train(whole, system, cache)[0])
            if system != "compact":
                shutil.rmtree(cache)
                train(fewer, system, cache)
                added = train(whole, system, cache)[0]
                seconds.setdefault(f"{system}, {ADDED} clips added", []).append(added)
    baseline = median(seconds["compact, empty cache"])
    for name, runs in seconds.items():
        print(f"{name}: {median(runs):.2f} s, 1/{baseline / median(runs):.1f} of compact's time")


def memory(clips, work: Path, counts: list[int]) -> None:
    """On excerpts of one second, each from a place of its own."""
    rng, rows = np.random.default_rng(0), []
    for number, clip in enumerate(clips):
        samples = soxr.resample(*soundfile.read(clip.path), 16_000)
        for take in range(-(-max(counts) // len(clips))):
            first, path = rng.integers(len(samples) - 16_000), work / f"{number}-{take}.wav"
            soundfile.write(path, samples[first : first + 16_000] * rng.uniform(1, 2), 16_000)
            rows.append((take, (str(path), clip.label, path.stem)))
    for count in counts:
        table = write_table(work / "many.csv", [row for _, row in sorted(rows)[:count]])
        seconds, megabytes = train(table, "pretrained", work / f"cache-{count}")
        print(f"pretrained, {count:,} clips of 1 s: {seconds:.0f} s, {megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--clips", type=int, nargs="*", default=[2000, 20_000])
    arguments = parser.parse_args()
    clips = soundscene.load_dataset(arguments.data).clips
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.turns:
            times(clips, Path(scratch), arguments.turns)
        if arguments.clips:
            memory(clips, Path(scratch), arguments.clips)


if __name__ == "__main__":
    main()
