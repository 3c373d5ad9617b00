import json
import logging
import shutil

import numpy as np
import pytest
from safetensors.numpy import load as load_arrays

import soundscene
from soundscene import DatasetError, SoundsceneError, UsageError
from soundscene.audio import write_wav
from soundscene.training.neural import batches
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


def train(data, out, **options):
    return soundscene.train(data, out, **{"epochs": 2, "threads": 1, "device": "cpu", **options})


def weights(model):
    return model.files[0]["weights"]


def origin(model):
    return model.spec.members[0].origin


def folders(root, scenes=("forest", "street"), places=3, seconds=1):
    for scene in scenes:
        (root / scene).mkdir(parents=True)
        for place in range(20, 20 + places):
            write_wav(
                root / scene / f"{place}.wav", synthesise(scene, place, 0, seconds), SAMPLE_RATE
            )
    return root


@pytest.mark.parametrize(
    ("fixture", "system"), [("pretrained", "pretrained"), ("model", "compact")]
)
def test_the_default_system_and_the_default_network_learn(fixture, system, scenes, request):
    model = request.getfixturevalue(fixture)
    assert model.spec.system == system
    assert soundscene.evaluate(model, scenes).accuracy >= 0.9
    assert (model.classes, model.window_seconds) == (["forest", "rain", "street"], 2)


def test_the_seed_alone_decides_the_weights(scenes, tmp_path, monkeypatch):
    first = train(scenes, tmp_path / "a")
    moved = shutil.copytree(scenes, tmp_path / "moved")
    header, *rows = (moved / "meta.csv").read_text().splitlines()
    (moved / "meta.csv").write_text("\n".join([header, *reversed(rows)]))
    monkeypatch.setattr(batches, "MEMORY_BYTES", 0)
    assert weights(train(moved, tmp_path / "b")) == weights(first)
    assert weights(train(scenes, tmp_path / "c", seed=1)) != weights(first)


def test_retraining_follows_the_validated_run_and_keeps_its_calibration(scenes, tmp_path):
    options = {"epochs": 4, "settings": {"keep": "best_loss", "schedule": "sigmoid"}}
    first = train(scenes, tmp_path / "t", train_on="train", **options)
    both = train(scenes, tmp_path / "td", train_on="train+validation", **options)
    everything = train(scenes, tmp_path / "all", train_on="all", **options)
    assert [origin(m).clips for m in (first, both, everything)] == [30, 36, 48]
    rates = [epoch.learning_rate for epoch in origin(first).history][: origin(first).kept_epoch]
    assert [epoch.learning_rate for epoch in origin(both).history] == rates
    assert both.spec.calibration == first.spec.calibration
    assert soundscene.evaluate(both, scenes).clips == 12
    with pytest.raises(DatasetError, match="Train without --train-on all"):
        soundscene.evaluate(everything, scenes)


def test_lengths_and_rates_may_be_mixed_and_a_long_file_is_one_location(tmp_path):
    data = folders(tmp_path / "data", seconds=2)
    write_wav(data / "forest" / "long.wav", synthesise("forest", 1, 0, 9), SAMPLE_RATE)
    write_wav(data / "street" / "short.wav", synthesise("street", 1, 0, 0.7)[:1], SAMPLE_RATE)
    write_wav(data / "street" / "fast.wav", synthesise("street", 2, 0, 5.5), 44_100)
    model = train(data, tmp_path / "model", train_on="train")
    assert model.window_seconds == 2
    heard = model.provenance.in_any_way
    assert (len(heard.sounds), len(heard.spans)) == (6 + 5 + 1 + 1, 9)
    assert model.provenance.trained.spans.keys().isdisjoint(model.provenance.tuned.spans)
    assert model.provenance.tuned.spans


def test_silence_in_the_training_set_is_left_out(tmp_path, caplog):
    data = folders(tmp_path / "data")
    write_wav(data / "forest" / "silent.wav", np.zeros((2, SAMPLE_RATE), np.float32), SAMPLE_RATE)
    model = train(data, tmp_path / "model", system="mars-type2-ms", epochs=1)
    assert "Left out 1 silent clips" in caplog.text
    assert all(np.isfinite(values).all() for values in load_arrays(weights(model)).values())


def test_a_class_with_one_location_is_still_learnt(tmp_path):
    data = folders(tmp_path / "data")
    folders(data, scenes=["rain"], places=1)
    model = train(data, tmp_path / "model", epochs=30)
    assert model.predict(data / "rain" / "20.wav").label == "rain"


def test_with_nothing_to_hold_out_the_calibration_is_cautious_and_says_so(tmp_path, caplog):
    model = train(folders(tmp_path / "data", places=1), tmp_path / "model")
    calibration = model.spec.calibration
    assert (calibration.temperature, calibration.clips, calibration.accuracy) == (2, 0, None)
    assert "confidence is set cautiously" in caplog.text


def test_one_class_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="two classes"):
        train(folders(tmp_path / "data", scenes=["rain"]), tmp_path / "model")


def test_unreadable_files_are_listed_and_can_be_skipped(tmp_path):
    data = folders(tmp_path / "data")
    (data / "forest" / "empty.wav").touch()
    (data / "street" / "text.wav").write_text("not audio" * 100)
    with pytest.raises(DatasetError, match=r"(?s)empty\.wav.*text\.wav.*--skip-unreadable"):
        train(data, tmp_path / "model")
    assert list(tmp_path.iterdir()) == [data]
    assert train(data, tmp_path / "model", skip_unreadable=True).classes == ["forest", "street"]


def test_a_diverged_run_saves_nothing(scenes, tmp_path):
    with pytest.raises(SoundsceneError, match="diverged"):
        train(scenes, tmp_path / "model", settings={"learning_rate": 1e30})
    assert not (tmp_path / "model").exists()


def test_only_a_model_is_overwritten_and_only_when_asked(scenes, model_folder, tmp_path):
    out = shutil.copytree(model_folder, tmp_path / "model")
    before = (out / "model.json").read_bytes()
    with pytest.raises(UsageError, match="--overwrite"):
        train(scenes, out)
    assert (out / "model.json").read_bytes() == before
    assert len(origin(train(scenes, out, overwrite=True)).history) == 2

    (tmp_path / "notes").mkdir()
    for folder, name in ((out, "thesis.txt"), (tmp_path / "notes", "model.json")):
        (folder / name).write_text("years of work")
        with pytest.raises(UsageError, match=f"holds {name}, which is no part of a model"):
            train(scenes, folder, overwrite=True)
        assert (folder / name).read_text() == "years of work"
    with pytest.raises(UsageError, match="working folder"):
        train(scenes, ".")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "notes"]


@pytest.mark.slow
def test_an_ensemble_reuses_a_finished_member_only_if_it_is_the_same(scenes, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "pair.toml").write_text('members = ["compact", "compact-binaural"]')
    single = train(scenes, tmp_path / "single")
    train(scenes, tmp_path / "other-seed", system="compact-binaural", seed=1)
    pair = train(scenes, tmp_path / "pair", system=tmp_path / "pair.toml")
    assert weights(pair) == weights(single)
    assert "Reusing the finished compact." in caplog.text
    assert "Reusing the finished compact-binaural" not in caplog.text


@pytest.mark.parametrize(
    ("drop_classes", "kept"), [(False, ["forest", "rain", "street"]), (True, ["forest", "street"])]
)
def test_init_keeps_what_known_classes_have_learnt(model, scenes, tmp_path, drop_classes, kept):
    data = folders(tmp_path / "data", scenes=["cafe", "forest", "street"], seconds=2)
    options = {"init": model, "drop_classes": drop_classes, "settings": {"learning_rate": 1e-9}}
    adapted = train(data, tmp_path / "adapted", **options)
    assert adapted.classes == ["cafe", *kept]
    before, after = load_arrays(weights(model)), load_arrays(weights(adapted))
    by_class = [name for name, values in before.items() if values.shape[:1] == (3,)]
    assert by_class
    rows = [model.classes.index(name) for name in kept]
    for name in by_class:
        np.testing.assert_allclose(after[name][1:], before[name][rows], atol=1e-6)
    # What the starting point was trained on is no test for the adapted model either.
    (tmp_path / "old.csv").write_text(f"file,label\n{scenes}/audio/forest-0-0.wav,forest\n")
    with pytest.raises(DatasetError, match="has heard all"):
        soundscene.evaluate(adapted, tmp_path / "old.csv")
    with pytest.raises(UsageError, match="another network"):
        train(data, tmp_path / "other", init=model, system="cau-hpss-lcnn")


def test_init_with_nothing_new_to_hold_out_keeps_the_earlier_calibration(model, scenes, tmp_path):
    kept = train(scenes, tmp_path / "more", init=model).spec.calibration
    assert (kept.temperature, kept.accuracy) == (model.spec.calibration.temperature, None)
    new = folders(tmp_path / "new", scenes=["cafe", "train"], places=1)
    assert train(new, tmp_path / "other", init=model).spec.calibration == kept


def test_a_copy_of_a_training_clip_never_validates(tmp_path):
    data = folders(tmp_path / "data", places=4)
    for path in list(data.glob("forest/*.wav")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    heard = train(data, tmp_path / "model", train_on="train").provenance
    assert heard.tuned.sounds
    assert heard.tuned.sounds.isdisjoint(heard.trained.sounds)


def test_a_student_follows_its_teacher_and_not_the_labels(model, scenes, tmp_path):
    swapped = {"forest": "street", "street": "forest"}
    settings = {"teacher_share": 1.0}
    student = train(
        scenes, tmp_path / "student", teacher=model, relabel=swapped, settings=settings, epochs=20
    )
    assert soundscene.evaluate(student, scenes).accuracy >= 0.8
    with pytest.raises(UsageError, match="does not know cafe"):
        train(scenes, tmp_path / "other", teacher=model, relabel={"rain": "cafe"})


OWN_NETWORK = """
from torch import nn

def tiny(channels, classes, width):
    return nn.Sequential(
        nn.Conv2d(channels, width, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(),
        nn.Linear(width, classes),
    )
"""


@pytest.mark.slow
def test_a_users_network_runs_from_their_file_and_never_from_a_model(scenes, tmp_path, cli):
    (tmp_path / "own.py").write_text(OWN_NETWORK)
    (tmp_path / "own.toml").write_text(
        'extends = "compact"\n[network]\nname = "own:tiny"\noptions = { width = 5 }\n'
    )
    cli("train", scenes, "--system", "own.toml", "--out", "model", "--epochs", 1, cwd=tmp_path)
    (tmp_path / "own.py").write_text("open('was-run', 'w')")
    described = json.loads(cli("info", "model", "--json", cwd=tmp_path).stdout)
    assert described["parameters"] == (9 + 1) * 5 + (5 + 1) * 3
    cli("predict", "model", scenes / "audio" / "rain-7-0.wav", cwd=tmp_path)
    refused = cli("train", scenes, "--init", "model", "--out", "next", cwd=tmp_path, status=2)
    assert "never run from a model folder" in refused.stderr
    assert not (tmp_path / "was-run").exists()
