"""The converter pins its own NumPy and ONNX, so it gets an environment of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import soundscene
from soundscene.audio import resample, write_wav
from soundscene.deploy.windows import intake
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise_walk

CONVERTER = "onnx2tf==2.6.9"
EXAMPLE = Path(__file__).parents[2] / "examples" / "stream_with_litert.py"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def programs(made_once):
    if folder := os.environ.get("SOUNDSCENE_TEST_LITERT"):
        return Path(folder, "bin")
    python = shutil.which("python3.12")
    # A version manager's shim may be there without its Python.
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(
            f"{CONVERTER} needs python3.12 on PATH, or an environment in SOUNDSCENE_TEST_LITERT"
        )

    def make(folder):
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", CONVERTER], check=True)

    return made_once("litert", make) / "bin"


@pytest.mark.parametrize(
    ("system", "int8", "tolerance"),
    [("model", False, 1e-3), ("model", True, 0.05), ("pretrained", False, 1e-3)],
)
def test_litert_says_what_listen_says(programs, request, scenes, tmp_path, system, int8, tolerance):
    def run(program, *arguments):
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}, "capture_output": True}
        result = subprocess.run([programs / program, *arguments], **options)
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout

    options = {"int8": True, "data": scenes} if int8 else {}
    model = request.getfixturevalue(system)
    model = soundscene.export(model, tmp_path / "out", streaming=True, **options).model
    run("onnx2tf", "-i", "out/streaming.onnx", "-o", "litert/")

    rate = intake(model).sample_rate
    walk = synthesise_walk([("forest", 8), ("street", 8), ("rain", 8)], 0)[:1].astype("float32")
    walk = resample(walk, SAMPLE_RATE, rate)
    walk[:, round(15.5 * rate) : 18 * rate] = 0
    write_wav(tmp_path / "walk.wav", walk, rate)
    printed = run("python", EXAMPLE, "litert/streaming_float32.tflite", "walk.wav")
    first, *answers = map(json.loads, printed.splitlines())
    assert first["status"] == "starting"
    with (tmp_path / "walk.wav").open("rb") as audio:
        for moment, said in zip(soundscene.listen(model, audio), answers, strict=True):
            assert [*model.classes, None][said["label"]] == moment.label
            assert said["status"] == moment.status
            expected = [moment.scores.get(name, 0) for name in model.classes]
            assert said["scores"] == pytest.approx(expected, abs=tolerance)
