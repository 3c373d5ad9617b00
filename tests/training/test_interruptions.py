import logging
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

import soundscene
from soundscene.training.neural import loop
from soundscene.training.run_folder import RunFolder

COMMAND = [sys.executable, "-m", "soundscene"]


def train(data, out, **options):
    return soundscene.train(data, out, **{"epochs": 4, "threads": 1, "device": "cpu", **options})


def run_folder(out):
    return RunFolder(out, overwrite=False, keep_finished=False)


def result(folder):
    model = soundscene.load(folder)
    return [files["weights"] for files in model.files], model.spec.calibration


@pytest.fixture
def interrupt(monkeypatch, caplog):
    """Train until two epochs are saved, and then press Ctrl-C."""
    caplog.set_level(logging.INFO)

    def run(data, out, **options):
        run_epoch = loop.Trainer.run_epoch

        def until_two(trainer, *arguments):
            if len(trainer.history) == 2:
                raise KeyboardInterrupt
            return run_epoch(trainer, *arguments)

        with monkeypatch.context() as patch:
            patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
            patch.setattr(loop.Trainer, "run_epoch", until_two)
            with pytest.raises(KeyboardInterrupt):
                train(data, out, **options)
        assert not out.exists()

    return run


@pytest.mark.parametrize("system", ["compact", "cau-small-multi-cnn"])
def test_a_resumed_run_ends_like_an_unbroken_one(system, scenes, tmp_path, interrupt, caplog):
    interrupt(scenes, tmp_path / "broken", system=system)
    train(scenes, tmp_path / "broken", system=system)
    assert "after epoch 2" in caplog.text
    train(scenes, tmp_path / "unbroken", system=system)
    assert result(tmp_path / "broken") == result(tmp_path / "unbroken")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "unbroken"]


@pytest.mark.parametrize("change", ["settings", "audio", "damage"])
def test_a_changed_run_starts_afresh_and_says_so(change, scenes, tmp_path, interrupt, caplog):
    data, out = shutil.copytree(scenes, tmp_path / "data"), tmp_path / "model"
    interrupt(data, out)
    if change == "audio":
        shutil.copy(data / "audio" / "rain-0-1.wav", data / "audio" / "rain-1-0.wav")
    if change == "damage":
        (state,) = run_folder(out).path.glob("*.state")
        state.write_bytes(state.read_bytes()[:-1])
    train(data, out, settings={"batch_size": 8} if change == "settings" else {})
    assert ("is damaged" if change == "damage" else "starting afresh") in caplog.text
    assert "after epoch" not in caplog.text


def test_two_runs_cannot_train_one_model(scenes, tmp_path):
    with (
        run_folder(tmp_path / "model").occupied("compact"),
        pytest.raises(soundscene.UsageError, match="Another run"),
    ):
        train(scenes, tmp_path / "model")


@pytest.mark.slow
def test_a_full_disk_leaves_no_model(scenes, tmp_path, cli):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = ("train", scenes, "--out", tmp_path / "model", "--epochs", 1, "--threads", 1)
    assert "Cannot write" in cli(*arguments, preexec_fn=little_room, status=1).stderr
    assert not (tmp_path / "model").exists()
    train(scenes, tmp_path / "model", epochs=1)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def survive_kills(arguments, longest_seconds, rng, is_done):
    """Run a command to its end, killing it at random moments on the way. Returns the kills."""
    kills = 0
    while not is_done():
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE)
        try:
            _, errors = process.communicate(timeout=rng.uniform(0.1, 1.2) * longest_seconds)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGKILL)
            process.communicate()
            kills += 1
            longest_seconds *= 1.1  # or a step that cannot be resumed might never end
        else:
            assert process.returncode == 0, errors.decode()
            break
    return kills


@pytest.mark.slow
def test_twenty_kills_at_random_moments(scenes, tmp_path, cli, monkeypatch):
    (tmp_path / "other.toml").write_text('extends = "compact-binaural"')
    (tmp_path / "pair.toml").write_text('members = ["compact", "other.toml"]')
    shared = ["--epochs", 30, "--threads", 1, "--device", "cpu"]
    jobs = {
        "train": (["train", scenes, "--system", tmp_path / "pair.toml", *shared], ["."]),
        "compare": (
            ["compare", scenes, "compact", "--seeds", 2, *shared],
            ["split-seed-0/compact", "split-seed-1/compact"],
        ),
    }
    rng = random.Random(0)
    for name, (arguments, models) in jobs.items():
        began, unbroken = time.monotonic(), tmp_path / name / "unbroken" / "out"
        monkeypatch.setenv("SOUNDSCENE_CACHE", str(unbroken.with_name("cache")))
        cli(*arguments, "--out", unbroken)
        seconds, kills, attempt = time.monotonic() - began, 0, 0
        while kills < 10:
            attempt += 1
            out = tmp_path / name / str(attempt) / "out"
            monkeypatch.setenv("SOUNDSCENE_CACHE", str(out.with_name("cache")))

            def is_done(last=out / models[-1]):
                return last.exists() and not run_folder(last).path.exists()

            kills += survive_kills([*arguments, "--out", out], 0.4 * seconds, rng, is_done)
            assert [result(out / m) for m in models] == [result(unbroken / m) for m in models]
