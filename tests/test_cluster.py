"""A real Dask scheduler and two workers on loopback give the local results."""

import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import soundscene

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, local_directory=str(tmp_path / "dask"), **options) as cluster:
        yield cluster


def tasks_run(cluster):
    with cluster.get_client() as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_predictions_keep_their_order_when_a_worker_is_killed(cluster, model_folder, scenes, cli):
    # Relative names, which the workers could not find from their own folder.
    arguments = ["predict", str(model_folder), "audio", "missing.wav", "--format", "jsonl"]
    local = cli(*arguments, "--threads", 1, cwd=scenes, status=1).stdout.splitlines()
    with cluster.get_client() as client:
        victim = min(client.run(os.getpid).values())

    command = [
        sys.executable,
        "-m",
        "soundscene",
        *arguments,
        "--scheduler",
        cluster.scheduler_address,
    ]
    with subprocess.Popen(command, cwd=scenes, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(5)]
        os.kill(victim, signal.SIGKILL)
        lines += process.stdout.readlines()
    *done, failed = map(json.loads, lines)
    assert done == list(map(json.loads, local[:48]))
    assert (failed["file"], failed["status"], process.returncode) == ("missing.wav", "failed", 1)


def test_features_and_timelines(cluster, model_folder, scenes, tmp_path, cli):
    address, options = cluster.scheduler_address, {"epochs": 1, "threads": 1}
    remote = soundscene.train(scenes, tmp_path / "remote", scheduler=address, **options)
    assert (for_features := tasks_run(cluster))  # How many clips a task holds depends on timing.
    shutil.rmtree(tmp_path / "cache")
    local = soundscene.train(scenes, tmp_path / "local", **options)
    assert remote.files[0]["weights"] == local.files[0]["weights"]

    arguments = ["timeline", model_folder, "audio", "--format", "jsonl", "--threads", 1]
    spread = cli(*arguments, "--scheduler", address, cwd=scenes).stdout
    assert spread == cli(*arguments, cwd=scenes).stdout
    assert tasks_run(cluster) > for_features


def test_one_long_file_is_spread_in_spans(cluster, model_folder, tmp_path, cli):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, 130 * 22_050)
    soundfile.write(tmp_path / "long.flac", noise, 22_050)
    arguments = ["timeline", model_folder, "long.flac", "--format", "jsonl", "--threads", 1]
    spread = cli(*arguments, "--scheduler", cluster.scheduler_address, cwd=tmp_path).stdout
    assert spread == cli(*arguments, cwd=tmp_path).stdout
    assert tasks_run(cluster) > 1
