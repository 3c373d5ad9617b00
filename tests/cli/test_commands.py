import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from soundscene.cli import app

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "soundscene", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(command):
    result = CliRunner().invoke(app, [command, "--help"], env={"NO_COLOR": "1", "TERM": "dumb"})
    assert f"soundscene {command}" in result.output.partition("Example")[2]


def test_commands_import_only_what_they_need(model_folder, pretrained, scenes):
    assert imported_by("--help").isdisjoint({"numpy", "pydantic"})
    assert imported_by("systems").isdisjoint({"torch", "onnxruntime", "numba"})
    clip = scenes / "audio" / "rain-0-0.wav"
    for folder in model_folder, pretrained.folder:
        assert imported_by("predict", folder, clip).isdisjoint({"torch", "numba", "onnx"})


def test_systems(cli):
    counts = {row["name"]: row["parameters"] for row in json.loads(cli("systems", "--json").stdout)}
    assert (len(counts), counts["mars-type2-mono"]) == (28, 1_440_650)
    assert "79.35%" in cli("systems").stdout
    assert 'mel_scale = "htk"' in cli("systems", "cau-hpss-lcnn").stdout
    assert "Did you mean compact?" in cli("systems", "compakt", status=2).stderr


def test_evaluate(model_folder, scenes, cli):
    figures = json.loads(cli("evaluate", model_folder, scenes, "--json").stdout)
    assert figures.keys() >= {"accuracy", "log_loss", "clips", "by_class", "by_device"}
    text = cli("evaluate", model_folder, scenes).stdout
    assert f"{figures['accuracy']:.1%}" in text.splitlines()[0]
    assert "Unseen devices" in text


def test_check_passes_a_good_set_and_names_each_fault_of_a_bad_one(scenes, tmp_path, cli):
    good = cli("check", scenes).stdout
    assert "48 in 3 classes" in good
    assert "16000 Hz (48)" in good

    data = shutil.copytree(scenes, tmp_path / "data")
    (data / "audio" / "rain-0-0.wav").write_bytes(b"")
    shutil.copy(data / "audio" / "rain-1-0.wav", data / "twin.wav")
    with open(data / "meta.csv", "a") as meta:
        meta.write("twin.wav,rain,rain-2,a,test\n")
    bad = cli("check", data, status=1).stdout
    for finding in ("Unreadable files (1)", "Duplicates (1)", "rain-2: test, train"):
        assert finding in bad
    assert json.loads(cli("check", data, "--json", status=1).stdout)["ok"] is False


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["predict", "no-model", "a.wav"], 1, "no-model does not exist"),
        (["predict", "no-model", "a.wav", "--format", "json"], 2, "Did you mean jsonl"),
        (["train", "no-data", "--out", "m"], 1, "no-data"),
        (["train", "no-data", "--out", "m", "--set", "epochs"], 2, "has no value"),
        (["train", "no-data"], 2, "--out"),
        (["fetch", "tau2091", "--out", "d"], 2, "Did you mean tau2019"),
    ],
)
def test_exit_status(arguments, status, message, tmp_path, cli):
    result = cli(*arguments, cwd=tmp_path, status=status)
    assert message in result.stderr
    assert (result.stdout, list(tmp_path.iterdir())) == ("", [])
