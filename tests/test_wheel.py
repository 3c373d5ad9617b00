"""The built wheel, in an environment of its own that has no PyTorch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_base_install_trains_evaluates_and_predicts(model, scenes, tmp_path):
    def run(*command, check=True):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "env")
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/soundscene"
    (wheel,) = (tmp_path / "dist").iterdir()
    run(python, "-m", "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel)
    assert run(python, "-c", "import torch", check=False).returncode

    clip = scenes / "audio" / "rain-7-0.wav"
    row = json.loads(run(command, "predict", model.folder, clip, "--format", "jsonl").stdout)
    assert row["scores"] == pytest.approx(model.predict(clip).scores, abs=1e-4)
    assert "mars-ensemble" in run(command, "systems").stdout
    run(command, "evaluate", model.folder, scenes, "--report", "report.html")
    run(command, "timeline", model.folder, clip, "--format", "html", "--out", "timeline.html")
    run(command, "export", model.folder, "--int8", "--waveform", "--data", scenes, "--out", "small")
    assert (tmp_path / "small" / "waveform.onnx").is_file()

    assert "Fitting pretrained" in run(command, "train", scenes, "--out", "own").stderr
    assert "Schmid" in (tmp_path / "own" / "1-pretrained.LICENSE.txt").read_text()
    assert json.loads(run(command, "evaluate", "own", scenes, "--json").stdout)["accuracy"] > 0.9
    assert (
        json.loads(run(command, "predict", "own", clip, "--format=jsonl").stdout)["label"] == "rain"
    )
    run(command, "compare", scenes, "pretrained", "statistics", "--out", "runs")
    run(command, "export", "own", "--int8", "--waveform", "--data", scenes, "--out", "own-small")
    run(command, "demo")

    refused = run(command, "train", scenes, "--epochs", "1", "--out", "model", check=False)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert 'pip install ".[train]"' in refused.stderr
