"""From file to scores against librosa with eager PyTorch: python benchmarks/prediction.py DATA

DATA/binaural holds stereo clips of 10 s at 48 kHz, and DATA/scenes/audio mono ones at 44.1 kHz.
Speed does not depend on the weights, so the models are trained for one epoch.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import baseline
import numpy as np
import soundfile
import torch
from threadpoolctl import threadpool_limits
from timing import side_by_side, table_row

import soundscene
from soundscene.parallel import Workers
from soundscene.systems import PAPER_TABLES, members_of
from soundscene.training import prepare_features

CLIPS_A_TURN = 5


class Bench:
    def __init__(self, data: Path, work: Path, threads: int, runs: int):
        self.work, self.threads, self.runs = work, threads, runs
        self.stereo = self._as_wav(sorted(data.glob("binaural/*.flac")), "stereo")
        self.mono = self._as_wav(sorted(data.glob("scenes/audio/*.flac"))[:10], "mono")

    def _as_wav(self, paths, name):
        """24-bit WAV, as TAU has it, in two class folders."""
        copies = [self.work / name / "ab"[n % 2] / f"{n}.wav" for n in range(len(paths))]
        for path, copy in zip(paths, copies, strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(copy, *soundfile.read(path), subtype="PCM_24")
        return copies

    def model(self, system):
        out = self.work / "models" / system
        if not out.exists():
            soundscene.train(self.work / "stereo", out, system=system, epochs=1)
        return out

    def file_to_scores(self, system, clips, *, int8=False, threads=None):
        threads, folder = threads or self.threads, self.model(system)
        theirs = baseline.Predictor(folder)
        if int8:
            floats, folder = folder, folder.with_name(f"{system}-int8")
            if not folder.exists():
                soundscene.export(floats, folder, int8=True, data=self.work / "stereo")
        ours = soundscene.load(folder, threads=threads)
        scores = list(ours.changed(calibration=None).predict(clips[0]).scores.values())
        np.testing.assert_allclose(scores, theirs(clips[0]), atol=0.2 if int8 else 5e-3)
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            contenders = {
                "a": lambda: [theirs(clip) for clip in clips[:CLIPS_A_TURN]],
                "b": lambda: [ours.predict(clip) for clip in clips[:CLIPS_A_TURN]],
            }
            times = side_by_side(contenders, runs=self.runs, pause=0.3)
        name = f"`{system}`{', int8' * int8}{', one thread' * (threads == 1)}"
        print(table_row(f"{CLIPS_A_TURN} files to scores, {name}", *times.values()), flush=True)

    def all_features(self):
        systems = [soundscene.load_system(n) for table in PAPER_TABLES.values() for n in table]
        clips = soundscene.load_dataset(self.work / "stereo").clips[:2]

        def per_system():
            for system in systems:
                for clip in clips:
                    baseline.features(clip.path, members_of(system))

        def together():
            shutil.rmtree(self.work / "cache", ignore_errors=True)
            prepare_features(clips, systems, workers=Workers(self.threads))

        times = side_by_side({"a": per_system, "b": together}, runs=2)
        print(table_row("Features of all 23 systems, 2 clips", *times.values()), flush=True)

    def processes(self):
        def process(*command):
            return lambda: subprocess.run(
                [sys.executable, *command], check=True, capture_output=True
            )

        model, command = self.model("compact"), ("-m", "soundscene", "predict")
        contenders = {
            "a": process(baseline.__file__, model, self.mono[0]),
            "b": process(*command, model, self.mono[0]),
        }
        print(table_row("Whole process, one clip", *side_by_side(contenders, runs=5).values()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the models between runs")
    parser.add_argument("--only", choices=["scores", "features", "processes"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        os.environ["SOUNDSCENE_CACHE"] = str(work / "cache")
        bench = Bench(arguments.data, work, arguments.threads, arguments.runs)
        print("| Work | Baseline | soundscene | Ratio |\n| --- | --- | --- | --- |")
        if arguments.only in (None, "scores"):
            bench.file_to_scores("compact", bench.mono)
            bench.file_to_scores("cau-small-deltas", bench.stereo)
            bench.file_to_scores("cau-ensemble", bench.mono)
            bench.file_to_scores("mars-ensemble", bench.stereo)
            bench.file_to_scores("mars-ensemble", bench.stereo, int8=True)
            bench.file_to_scores("mars-ensemble", bench.stereo, int8=True, threads=1)
        if arguments.only in (None, "features"):
            bench.all_features()
        if arguments.only in (None, "processes"):
            bench.processes()


if __name__ == "__main__":
    main()
