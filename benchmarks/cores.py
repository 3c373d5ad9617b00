"""Whole commands on one core and on all: python benchmarks/cores.py DATA/scenes MODEL WORK

Each is sized to last about 30 s on one core. The last column is the part that more cores cannot
share: the main process's time, less its start, over that of one core. Linux only.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import soundfile
from timeline import RATE, write_hours

REPORT_TIME = """
import atexit, runpy, time
atexit.register(lambda: print(time.process_time()))
runpy.run_module("soundscene", run_name="__main__")
"""


def run(*arguments):
    """The seconds that it took, and those that its main process worked."""
    began = time.perf_counter()
    command = [sys.executable, "-c", REPORT_TIME, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - began, float(output.split()[-1])


def clips(folder, long, seconds, count):
    if not folder.exists():
        folder.mkdir()
        for number in range(count):
            if number < 300:
                samples, _ = soundfile.read(long, seconds * RATE, number * seconds * RATE)
                soundfile.write(folder / f"{number}.wav", samples, RATE)
            else:
                os.link(folder / f"{number % 300}.wav", folder / f"{number}.wav")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "model", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    work, cores = arguments.work, len(os.sched_getaffinity(0))
    work.mkdir(exist_ok=True)
    wav, flac = work / "long.wav", work / "long.flac"
    if not flac.exists():
        write_hours(wav, arguments.data, 5)
        subprocess.run(["ffmpeg", "-v", "error", "-i", wav, "-t", "4:00:00", flac], check=True)
    rows = {
        "`predict`, 4,000 WAV files of 10 s": ("predict", clips(work / "ten", wav, 10, 4000)),
        "`predict`, 18,000 of 1 s": ("predict", clips(work / "one", wav, 1, 18_000)),
        "`timeline`, five hours of WAV": ("timeline", wav),
        "`timeline`, four hours of FLAC": ("timeline", flac),
    }
    print(f"| Work | One core | {cores} cores | Ratio | Not shared |\n" + "| --- " * 5 + "|")
    for name, (command, audio) in rows.items():
        options = arguments.model, "--out", work / "out.csv", "--overwrite"
        _, start = run(command, *options, work / "one" / "0.wav")
        turns = [
            [*run(command, *options, audio, "--threads", 1), *run(command, *options, audio)]
            for _ in range(arguments.runs)
        ]
        one, _, many, main = map(statistics.median, zip(*turns, strict=True))
        print(
            f"| {name} | {one:.1f} s | {many:.1f} s | {one / many:.2f}× "
            f"| {(main - start) / one:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
