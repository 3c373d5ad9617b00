"""`everyday`, files of rules like it, and tags."""

import csv
import json
import pickle

import numpy as np
import pytest

import soundscene
from soundscene import ModelError, UsageError
from soundscene.audio import first_window
from soundscene.encoders import load_encoder, tag_names
from soundscene.features import make_inputs
from soundscene.graphs.runtime import Runner

RULES = """
[harbour]
for = ["Ocean", "waves"]
against = ["Car"]
["=car park"]
for = ["Car"]
"""


def probabilities_of(path):
    """Straight from the encoder's logits."""
    encoder = load_encoder("mn04")
    [mel] = make_inputs(first_window(path, 10), encoder.inputs.values())[0].values()
    [[logits]] = Runner(encoder.graph, "mn04", ["tag_logits"])({"mel": mel[None]})
    return dict(zip(tag_names(), 1 / (1 + np.exp(-logits.astype(float))), strict=True))


@pytest.fixture
def clip(scenes):
    return scenes / "audio" / "rain-0-0.wav"


def test_a_file_of_rules_scores_as_the_manual_says(clip, tmp_path):
    (tmp_path / "mine.toml").write_text(RULES, encoding="utf-8-sig")
    model = soundscene.load(tmp_path / "mine.toml")
    evidence = {tag: max(p**0.5 - 0.05, 0) for tag, p in probabilities_of(clip).items()}
    support = [evidence["Car"], evidence["Ocean"] + evidence["Waves, surf"] - evidence["Car"]]
    [logits] = model.score_window(first_window(clip, 10)).outputs.logits
    assert model.classes == ["=car park", "harbour"]
    assert logits == pytest.approx(2 * np.array(support), abs=1e-4)
    assert pickle.loads(pickle.dumps(model)).predict(clip) == model.predict(clip)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (RULES.replace("Ocean", "Ocaen"), "'Ocaen', which is not a tag. Did you mean Ocean"),
        (RULES.replace("Ocean", "Inside"), "Choose from: Inside, large"),
        (RULES.replace("Ocean", "Car"), "both for and against"),
        (RULES.replace("against", "agianst"), "Did you mean against"),
        (RULES.replace('["Car"]', '"Car"'), "must be a list"),
        (RULES.replace("=car park", "Harbour"), "a scene twice"),
        ('[one]\nfor = ["Car"]', "two scenes or more"),
        ('extends = "compact"', "must be trained first"),
        ("[one", "not valid TOML"),
    ],
)
def test_bad_rules_are_named(tmp_path, rules, cause):
    (tmp_path / "mine.toml").write_text(rules)
    with pytest.raises(ModelError, match=cause):
        soundscene.load(tmp_path / "mine.toml")


def test_a_folder_named_everyday_comes_first(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert {"street", "rail", "music"} < set(soundscene.load("everyday").classes)
    model.save("everyday")
    assert soundscene.load("everyday").classes == model.classes


def test_a_saved_model_names_its_tags_with_no_encoder_files(
    pretrained, clip, tmp_path, monkeypatch
):
    expected = sorted(probabilities_of(clip).items(), key=lambda pair: -pair[1])[:3]
    again = soundscene.train(clip.parents[1], tmp_path / "again", init=pretrained, threads=1)
    saved = soundscene.load("everyday").save(tmp_path / "everyday")
    monkeypatch.setattr("soundscene.model.model.tag_names", pytest.fail)
    for model in pretrained, again, saved:
        assert model.predict(clip, tags=3).tags == pytest.approx(dict(expected), abs=1e-3)
        assert model.predict(clip).tags == {}


def test_tags_in_each_format(cli, model, clip, tmp_path):
    tags = soundscene.load("everyday").predict(clip, tags=2).tags
    text = "; ".join(f"{name} {100 * p:.0f}%" for name, p in tags.items())
    assert cli("predict", "everyday", clip, "--tags", 2).stdout.rstrip().endswith(text)
    for name in "out.csv", "out.jsonl":
        soundscene.write_predictions("everyday", clip, tmp_path / name, tags=2)
    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert row["tags"] == text
    assert json.loads((tmp_path / "out.jsonl").read_text())["tags"] == pytest.approx(tags)
    with pytest.raises(UsageError, match="compact model has no tags"):
        soundscene.write_predictions(model, clip, tmp_path / "none.csv", tags=2)
    assert not (tmp_path / "none.csv").exists()


@pytest.mark.parametrize("sound", ["tone", "beeps", "hum", "clicks", "noise"])
def test_a_sound_that_fits_no_scene_is_unfamiliar(real_encoder, sound):
    times = np.arange(320_000) / 32_000
    samples = {
        "tone": np.sin(2 * np.pi * 440 * times),
        "beeps": np.sin(2 * np.pi * 2500 * times) * (times % 0.8 < 0.2),
        "hum": np.sin(2 * np.pi * 60 * times) + np.sin(2 * np.pi * 180 * times),
        "clicks": np.arange(len(times)) % 12_000 == 0,
        "noise": np.random.default_rng(1).standard_normal(len(times)),
    }[sound]
    prediction = soundscene.load("everyday").predict(0.1 * samples, sample_rate=32_000)
    assert prediction.status == "unfamiliar"
    assert prediction.confidence < 0.25


def test_int8_fits_no_confidence_to_someones_labels(scenes, tmp_path):
    soundscene.export("everyday", tmp_path / "small", int8=True, data=scenes)
    small, model = soundscene.load(tmp_path / "small"), soundscene.load("everyday")
    assert small.spec.members[0].precision == "int8"
    assert small.spec.calibration == model.spec.calibration
