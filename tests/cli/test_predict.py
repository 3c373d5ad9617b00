import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from soundscene.audio import write_wav

COMMAND = [sys.executable, "-m", "soundscene"]


def write_silence(path):
    write_wav(path, np.zeros((1, 32_000), np.float32), 16_000)


def test_each_bad_file_gets_one_line_and_the_rest_is_done(model_folder, scenes, tmp_path, cli):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio\n" * 100)
    soundfile.write(tmp_path / "nan.wav", np.full(32_000, np.nan), 16_000, subtype="FLOAT")
    write_silence(tmp_path / "silent.wav")
    bad = ["missing.wav", "empty.wav", "text.wav", "nan.wav"]
    files = [*bad, "silent.wav", scenes / "audio" / "rain-0-0.wav"]
    result = cli("predict", model_folder, *files, "--format", "jsonl", cwd=tmp_path, status=1)

    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["status"] for row in rows] == ["failed"] * 4 + ["silent", "ok"]
    assert [row["label"] for row in rows] == [None] * 5 + ["rain"]
    assert list(rows[-1]) == ["file", "label", "confidence", "scores", "status"]
    assert result.stderr.splitlines() == [row["error"] for row in rows[:4]]
    assert all(name in row["error"] for name, row in zip(bad, rows, strict=False))


def test_a_submission_for_an_evaluation_folder(model_folder, scenes, tmp_path, cli):
    root = tmp_path / "TAU-urban-acoustic-scenes-2020-mobile-evaluation"
    (root / "evaluation_setup").mkdir(parents=True)
    (root / "evaluation_setup" / "fold1_test.csv").write_text(
        "filename\naudio/2.wav\naudio/10.wav\n"
    )
    (root / "audio").mkdir()
    shutil.copy(scenes / "audio" / "rain-0-0.wav", root / "audio" / "2.wav")
    write_silence(root / "audio" / "10.wav")

    header, *rows = [
        line.split("\t")
        for line in cli("predict", model_folder, root, "--format", "dcase2020").stdout.splitlines()
    ]
    assert header == ["filename", "scene_label", "forest", "rain", "street"]
    assert [row[0] for row in rows] == ["audio/2.wav", "audio/10.wav"]
    assert rows[0][1] == "rain"
    for row in rows:
        scores = dict(zip(header[2:], map(float, row[2:]), strict=True))
        assert (row[1], sum(scores.values())) == (max(scores, key=scores.get), pytest.approx(1))
    older = cli("predict", model_folder, root / "audio", "--format", "dcase2019").stdout
    assert older == "".join(f"{row[0]}\t{row[1]}\n" for row in rows)


def test_names_stay_text(model, scenes, tmp_path, cli):
    model.changed(classes=("[red]x", "=1+1", "y")).save(tmp_path / "model")
    name = "=cmd\x1b[2J,.wav"
    shutil.copy(scenes / "audio" / "rain-0-0.wav", tmp_path / name)
    (row,) = csv.DictReader(
        io.StringIO(cli("predict", "model", name, "--format", "csv", cwd=tmp_path).stdout)
    )
    assert (row["file"], row["label"]) == (f"'{name}", "'=1+1")
    assert "=cmd\\x1b[2J,.wav  =1+1" in cli("predict", "model", name, cwd=tmp_path).stdout


def test_no_file_is_replaced_unasked(model_folder, scenes, tmp_path, cli):
    out, clip = tmp_path / "out.csv", shutil.copy(scenes / "audio" / "rain-0-0.wav", tmp_path)
    out.write_text("mine")
    assert "--overwrite" in cli("predict", model_folder, clip, "--out", out, status=2).stderr
    assert out.read_text() == "mine"
    cli("predict", model_folder, clip, "--out", clip, "--overwrite", status=2)
    cli("predict", model_folder, clip, "--out", out, "--overwrite")
    assert out.read_text().splitlines()[1].startswith(f"{clip},rain,")


@pytest.mark.parametrize("command", ["predict", "timeline"])
def test_a_folder_of_many_channels_with_output_redirected_in_an_old_code_page(
    model_folder, scenes, tmp_path, cli, command
):
    clips = [scenes / "audio" / f"{scene}-0-0.wav" for scene in ("rain", "forest", "street")]
    tracks = np.array([soundfile.read(clip)[0][:, 0] for clip in clips])
    write_wav(tmp_path / "café 公园.wav", tracks, soundfile.info(clips[0]).samplerate)
    (tmp_path / "dawn.w4v").touch()
    options = {"cwd": tmp_path, "text": False, "env": {**os.environ, "PYTHONIOENCODING": "cp1252"}}
    for picked, label in ([], "rain"), (["--channel", 3], "street"):
        result = cli(command, model_folder, ".", "--format", "csv", *picked, **options)
        (row,) = csv.DictReader(io.StringIO(result.stdout.decode("utf-8")))
        assert (row["file"], row["label"]) == ("café 公园.wav", label)
        assert b"not audio: dawn.w4v." in result.stderr


@pytest.fixture
def long_job(model_folder, scenes, tmp_path):
    for number in range(3000):
        (tmp_path / f"{number}.wav").symlink_to(scenes / "audio" / "rain-0-0.wav")
    return [*COMMAND, "predict", model_folder, tmp_path, "--format", "jsonl"]


def test_ctrl_c_ends_quietly(long_job):
    with subprocess.Popen(long_job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (130, b"")


def test_a_closed_pipe_ends_quietly(long_job):
    with subprocess.Popen(long_job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_kill_keeps_the_finished_rows(long_job, tmp_path):
    out = tmp_path / "out.jsonl"
    with subprocess.Popen([*long_job, "--out", out]) as process:
        while process.poll() is None and not (out.exists() and out.stat().st_size):
            time.sleep(0.01)
        process.kill()
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert 0 < len(rows) < 3000
    assert {row["label"] for row in rows} == {"rain"}
