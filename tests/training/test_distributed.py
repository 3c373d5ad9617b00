"""Two CPU processes under torchrun train one model together."""

import json
import os
import subprocess
import sys

import pytest

import soundscene

WATCHED_RUN = """
import hashlib, json, os, sys
from pathlib import Path

import soundscene
from soundscene.training.neural import loop

data, out = sys.argv[1:]
seen = {"drawn": [], "weights": [], "history": []}
epoch_requests, run_epoch = loop.epoch_requests, loop.Trainer.run_epoch

def watched_requests(*arguments, **options):
    requests = epoch_requests(*arguments, **options)
    seen["drawn"].append([int(i) for request in requests for i in request.indices])
    return requests

def watched_epoch(trainer, *arguments):
    epoch = run_epoch(trainer, *arguments)
    state = b"".join(v.numpy().tobytes() for v in trainer.network.state_dict().values())
    seen["weights"].append(hashlib.sha256(state).hexdigest())
    seen["history"].append(epoch.model_dump())
    return epoch

loop.epoch_requests, loop.Trainer.run_epoch = watched_requests, watched_epoch
settings = {
    "batch_size": 10, "crop_seconds": 2, "balance_classes": False,
    "schedule": "plateau", "stop_after": 1, "keep": "best_loss", "learning_rate": 0.01,
}
model = soundscene.train(
    data, out, epochs=60, settings=settings, train_on="train", device="cpu", threads=1
)
seen["model"] = model.identity
Path(f"rank{os.environ['RANK']}.json").write_text(json.dumps(seen))
"""


@pytest.mark.slow
def test_two_processes(scenes, tmp_path):
    (tmp_path / "run.py").write_text(WATCHED_RUN)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *loopback, "run.py", scenes, "models/model"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    first, second = (json.loads((tmp_path / f"rank{n}.json").read_text()) for n in (0, 1))

    for mine, theirs in zip(first["drawn"], second["drawn"], strict=True):
        assert sorted(mine + theirs) == list(range(30))
    assert first["weights"] == second["weights"]
    assert len(set(first["weights"])) == len(first["weights"])
    assert first["history"] == second["history"]
    assert 1 < len(first["history"]) < 60
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["model"]
    model = soundscene.load(tmp_path / "models" / "model")
    assert first["model"] == second["model"] == model.identity
