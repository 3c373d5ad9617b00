import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from soundscene.audio import resample, write_wav
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

EXAMPLES = Path(__file__).parents[2] / "examples"
WITHOUT_SOUNDSCENE = (
    "import runpy, sys; sys.modules['soundscene'] = sys.modules['onnx'] = None; "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)


def run_with_numpy(*arguments):
    command = [sys.executable, "-c", WITHOUT_SOUNDSCENE, EXAMPLES / "predict_with_numpy.py"]
    printed = subprocess.run([*command, *arguments], capture_output=True, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_numpy_alone_reproduces_the_test_vector(shipped):
    (said,) = run_with_numpy(shipped / "waveform.onnx", shipped / "waveform.test.wav")
    expected = json.loads((shipped / "waveform.test.json").read_text())
    assert said["scores"] == pytest.approx(expected["scores"], abs=1e-5)
    assert said["status"] == expected["status"]


def test_numpy_alone_follows_a_recording_at_another_rate(shipped, tmp_path):
    parts = [synthesise("rain", 7, 0, 2), np.zeros((2, 2 * SAMPLE_RATE))]
    walk = np.concatenate([*parts, synthesise("street", 7, 0, 3)], axis=1)
    write_wav(tmp_path / "walk.wav", resample(walk, SAMPLE_RATE, 22_050), 22_050)
    said = run_with_numpy(shipped / "waveform.onnx", tmp_path / "walk.wav")
    found = [(row["start"], row["label"]) for row in said]
    assert found == [(0, "rain"), (2, None), (4, "street"), (5, "street")]
