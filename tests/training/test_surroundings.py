"""SLURM's variables, and the GPU build of ONNX Runtime, as far as they can be imitated here."""

import importlib.metadata
import os
import socket
import subprocess
import sys

import onnxruntime
import pytest

import soundscene
from soundscene.training.processes import process_counts


@pytest.mark.slow
@pytest.mark.parametrize("job_name", ["train", "interactive", "bash"])
def test_srun_with_ntasks_alone(job_name, scenes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    step = {"NTASKS": 2, "STEP_NUM_TASKS": 2, "STEP_NUM_NODES": 1, "STEP_TASKS_PER_NODE": 2}
    step |= {"NNODES": 1, "NODEID": 0, "NODELIST": "127.0.0.1", "JOB_NAME": job_name}
    command = [sys.executable, "-m", "soundscene", "train", scenes, "--epochs=2", "--out=model"]

    def task(rank):
        variables = {
            f"SLURM_{k}": str(v) for k, v in {**step, "PROCID": rank, "LOCALID": rank}.items()
        }
        variables |= {"MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | variables)

    tasks = [task(rank) for rank in range(2)]
    try:
        assert [each.wait(200) for each in tasks] == [0, 0]
    finally:
        for each in tasks:
            each.kill()
    assert len(soundscene.load(tmp_path / "model").spec.members[0].origin.history) == 2


def test_machines_with_different_numbers_of_tasks(monkeypatch):
    for name, value in {"NUM_TASKS": "7", "NUM_NODES": "3", "TASKS_PER_NODE": "3(x2),1"}.items():
        monkeypatch.setenv(f"SLURM_STEP_{name}", value)
    for node, tasks in enumerate([3, 3, 1]):
        monkeypatch.setenv("SLURM_NODEID", str(node))
        assert process_counts() == (7, tasks)
    monkeypatch.setenv("SLURM_PTY_PORT", "40000")
    assert process_counts() == (1, 1)


def test_with_onnxruntime_gpu_in_place_of_onnxruntime(scenes, tmp_path, monkeypatch):
    find, session, events = importlib.metadata.distribution, onnxruntime.InferenceSession, []

    def distribution(name):
        return find("no-such-package" if name == "onnxruntime" else name)

    def on_the_cpu(graph, options, providers):
        events.append(providers[0][0])
        return session(graph, options, providers=providers[1:])

    monkeypatch.setattr(importlib.metadata, "distribution", distribution)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: events.append("libraries"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", on_the_cpu)
    model = soundscene.train(scenes, tmp_path / "model", epochs=1, threads=1)
    assert model.spec.members[0].origin.versions["onnxruntime"] == onnxruntime.__version__
    events.clear()
    model.predict(scenes / "audio" / "rain-7-0.wav")
    assert events == ["libraries", "CUDAExecutionProvider"]
