"""The built wheel and a git URL, each in an environment of its own that has no PyTorch."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, with no way to import from it."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, check=True):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run(command, **options)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def install(run, tmp_path):
    """Installs into a new environment, and gives its Python and its command."""

    def install(requirement):
        run(sys.executable, "-m", "venv", "env")
        python, constraints = tmp_path / "env/bin/python", ROOT / "constraints.txt"
        run(python, "-m", "pip", "install", "--no-compile", "-c", constraints, requirement)
        return python, tmp_path / "env/bin/soundscene"

    return install


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    (wheel,) = folder.iterdir()
    return wheel


def test_the_wheel_holds_every_template_and_system_file(wheel):
    files = [
        path for path in (ROOT / "src/soundscene").rglob("*") if "__pycache__" not in path.parts
    ]
    names = {path.relative_to(ROOT / "src").as_posix() for path in files if path.is_file()}
    assert {".toml", ".html", ".css", ".js"} <= {Path(name).suffix for name in names}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == names


def test_a_git_url_installs_and_does_the_main_job(run, install, scenes, tmp_path):
    # A repository of its own holds what is not committed yet, and needs no history here.
    git = ("git", "--git-dir", tmp_path / "repository", "--work-tree", ROOT)
    run("git", "init", "--bare", "repository")
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "All")
    _, command = install(f"git+{(tmp_path / 'repository').as_uri()}")

    clip = scenes / "audio" / "rain-7-0.wav"
    run(command, "train", scenes, "--out", "own")
    row = json.loads(run(command, "predict", "own", clip, "--format", "jsonl").stdout)
    assert row["label"] == "rain"
    run(command, "timeline", "own", clip, "--out", "timeline.html")
    assert "rain" in (tmp_path / "timeline.html").read_text()


def test_the_base_install_trains_evaluates_and_predicts(
    run, install, wheel, model, scenes, tmp_path
):
    python, command = install(wheel)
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
