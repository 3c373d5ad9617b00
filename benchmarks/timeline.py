"""The speed and memory of a timeline: python benchmarks/timeline.py DATA MODEL

DATA is a dataset of mono 44.1 kHz clips, which are joined into an hour and ten hours of WAV (3.5 GB
in the temporary folder). The baseline only loads the hour with librosa and makes its log-mel.
Memory is the peak of a whole `soundscene timeline` process, and is measured on Linux only.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import wave
from itertools import cycle
from pathlib import Path

import librosa
import numpy as np
from threadpoolctl import threadpool_limits
from timing import side_by_side, table_row

import soundscene
from soundscene.audio import open_audio

RATE = 44_100
# A child's ru_maxrss would start from this process's, which librosa has made large.
REPORT_PEAK = """
import atexit, re, runpy
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
runpy.run_module("soundscene", run_name="__main__")
"""


def write_hours(path: Path, data: Path, hours: int) -> None:
    clips = []
    for clip in soundscene.load_dataset(data).clips:
        with open_audio(clip.path) as recording:
            samples = np.concatenate(list(recording.blocks()), axis=1)[0]
        clips.append((samples * 32767).astype("<i2"))
    left = hours * 3600 * RATE
    with wave.open(str(path), "wb") as out:
        out.setparams((1, 2, RATE, left, "NONE", ""))
        for samples in cycle(clips):
            out.writeframesraw(samples[:left].tobytes())
            if (left := left - len(samples)) <= 0:
                break


def librosa_log_mel(path: Path) -> np.ndarray:
    samples, rate = librosa.load(path, sr=None)
    return np.log(librosa.feature.melspectrogram(y=samples, sr=rate, hop_length=1024) + 1e-10)


def peak_megabytes(*arguments: object) -> float:
    command = [sys.executable, "-c", REPORT_PEAK, *map(str, arguments)]
    return int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024


def speed(folder: Path, hour: Path, runs: int, cpu_time: bool) -> None:
    one, two = (soundscene.load(folder, threads=threads) for threads in (1, 2))
    contenders = {
        "librosa": lambda: librosa_log_mel(hour),
        "One thread": lambda: one.timeline(hour),
        "One thread, with the page's spectrogram": lambda: one.timeline(hour, detail=True),
    }
    if not cpu_time:
        contenders["Two threads"] = lambda: two.timeline(hour)
    with threadpool_limits(1):
        clock = time.process_time if cpu_time else time.perf_counter
        timings = side_by_side(contenders, runs=runs, clock=clock)
    baseline = timings.pop("librosa")
    print("| An hour | librosa's log-mel | Timeline | Ratio |\n| --- | --- | --- | --- |")
    for work, timing in timings.items():
        print(table_row(work, baseline, timing), flush=True)


def memory(folder: Path, hour: Path, ten_hours: Path) -> None:
    print("\n| Peak memory | One hour | Ten hours | Growth |\n| --- | --- | --- | --- |")
    for ending in ("csv", "html"):
        options = "--out", hour.with_suffix(f".{ending}"), "--overwrite", "--threads", 1
        short, long = (peak_megabytes("timeline", folder, f, *options) for f in (hour, ten_hours))
        print(f"| {ending} | {short:.0f} MB | {long:.0f} MB | {long / short - 1:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; one thread")
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        hour, ten_hours = Path(temporary, "hour.wav"), Path(temporary, "ten-hours.wav")
        write_hours(hour, arguments.data, 1)
        if arguments.only != "memory":
            speed(arguments.model, hour, arguments.runs, arguments.cpu_time)
        if arguments.only != "speed":
            write_hours(ten_hours, arguments.data, 10)
            memory(arguments.model, hour, ten_hours)


if __name__ == "__main__":
    main()
