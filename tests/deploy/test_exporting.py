import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest

import soundscene
from soundscene.audio import write_wav
from soundscene.datasets import Manifest, training_clips
from soundscene.deploy import exporting, quantising
from soundscene.deploy.waveform import waveform_graph
from soundscene.evaluation.tuning import validation_clips
from soundscene.model import join


@pytest.fixture
def range_clips(monkeypatch):
    """The clips that set the ranges."""
    used, original = [], quantising._with_int8_members

    def watched(model, examples):
        used.extend(example.clip for example in examples)
        return original(model, examples)

    monkeypatch.setattr(quantising, "_with_int8_members", watched)
    return used


@pytest.fixture(scope="session")
def validated(made_once, scenes):
    """`compact`, not trained again on its validation clips."""

    def make(out):
        soundscene.train(scenes, out, epochs=5, settings={"training.retrain": False}, threads=1)

    return soundscene.load(made_once("validated", make), threads=1)


def test_the_command_makes_a_model_like_any_other(cli, model, scenes, tmp_path):
    out = tmp_path / "small"
    options = "--int8", "--waveform", "--data", scenes, "--budget", "dcase2024", "--threads", 1
    printed = cli("export", model.folder, "--out", out, *options).stdout
    for words in "Accuracy, 12 clips", "Same label", "Largest score difference", "within":
        assert words in printed

    small = soundscene.load(out, threads=1)
    assert small.spec.members[0].precision == "int8"
    assert soundscene.info(small, budget="dcase2022", latency=False).budget.passed
    clip = scenes / "audio" / "rain-7-0.wav"
    assert small.predict(clip).scores == pytest.approx(model.predict(clip).scores, abs=0.05)
    expected = json.loads((out / "waveform.test.json").read_text())
    assert small.predict(out / "waveform.test.wav").forced_scores == pytest.approx(
        expected["scores"]
    )
    with pytest.raises(soundscene.UsageError, match="int8 already"):
        soundscene.export(small, tmp_path / "again", int8=True, data=scenes)


def test_ranges_calibration_and_accuracy_each_have_their_own_clips(
    validated, scenes, range_clips, tmp_path
):
    model = validated
    made = soundscene.export(model, tmp_path / "small", int8=True, data=scenes)
    manifest = soundscene.load_dataset(scenes)
    validation = set(validation_clips(model, manifest))
    assert set(range_clips) == set(training_clips(manifest)) - validation
    assert made.model.spec.calibration.clips == len(validation)
    assert made.model.spec.calibration != model.spec.calibration
    assert {outcome.clip.split for outcome in made.after.outcomes} == {"test"}

    differences = [
        abs(model.predict(o.clip.path).scores[name] - made.model.predict(o.clip.path).scores[name])
        for o in made.after.outcomes
        for name in model.classes
    ]
    figures = json.loads(json.dumps(made.as_dict()))
    assert figures["agreement"]["largest_difference"] == pytest.approx(max(differences))
    for key, each in ("before", model), ("after", made.model):
        assert figures[key]["log_loss"] == pytest.approx(soundscene.evaluate(each, scenes).log_loss)


def test_without_validation_clips_a_held_out_fold_is_still_left_alone(
    model, scenes, range_clips, tmp_path
):
    clips = soundscene.load_dataset(scenes).clips
    folds = Manifest.of((c._replace(split=None, fold=1 + (c.split == "test")) for c in clips), "f")
    made = soundscene.export(model, tmp_path / "small", int8=True, data=folds)
    assert {clip.fold for clip in range_clips} == {1}
    assert [outcome.clip.fold for outcome in made.after.outcomes] == [2] * 12
    assert "match the float model's" in " ".join(made.notes)
    old, new = model.spec.calibration, made.model.spec.calibration
    assert 0 < abs(new.temperature / old.temperature - 1) < 0.05
    assert new.unfamiliar_above == pytest.approx(old.unfamiliar_above, abs=0.05)


def test_an_ensemble_on_other_data_is_calibrated_and_remembers_it(untrained, scenes, tmp_path):
    members = [untrained(name).model for name in ("compact", "cau-small-deltas")]
    clips = [c for c in soundscene.load_dataset(scenes).clips if c.name.endswith("0-0.wav")]
    made = soundscene.export(
        join(members, weights=[1, 1], fusion="mean"),
        tmp_path / "small",
        int8=True,
        data=Manifest.of(clips, "three clips"),
    )
    assert [member.precision for member in made.model.spec.members] == ["int8", "int8"]
    assert made.model.spec.calibration.clips == 3
    assert (made.after, made.audio, made.agreement.clips) == (None, "clips", 3)
    assert "Accuracy was not measured" in " ".join(made.notes)


def test_an_unreadable_clip_does_not_stop_an_export(validated, scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "data")
    validation = validation_clips(validated, soundscene.load_dataset(data))
    (data / validation[0].name).write_bytes(b"not audio")
    made = soundscene.export(validated, tmp_path / "small", int8=True, data=data)
    assert made.model.spec.calibration.clips == len(validation) - 1


def test_an_int8_model_that_strays_leaves_nothing_behind(model, scenes, tmp_path, monkeypatch):
    quantise = quantising.quantise

    def on_one_blank_image(graph, inputs, threads):
        """Its ranges clip every real one."""
        return quantise(graph, [{name: 0 * x - 9 for name, x in next(inputs).items()}], threads)

    monkeypatch.setattr(quantising, "quantise", on_one_blank_image)
    with pytest.raises(soundscene.SoundsceneError, match=r"where 0\.05 is allowed"):
        soundscene.export(model, tmp_path / "small", int8=True, data=scenes)
    assert not any(tmp_path.iterdir())


def test_a_waveform_graph_that_strays_leaves_the_old_export(model, tmp_path, monkeypatch):
    out = model.save(tmp_path / "out").folder
    before = sorted(tmp_path.rglob("*"))
    hotter = model.spec.calibration.model_copy(update={"temperature": 20.0})
    wrong = waveform_graph(model.changed(calibration=hotter))
    monkeypatch.setattr(exporting, "waveform_graph", lambda _: wrong)
    with pytest.raises(soundscene.SoundsceneError, match=r"where 0\.001 is allowed"):
        soundscene.export(model, out, waveform=True, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_over_budget_writes_nothing(model, tmp_path):
    with pytest.raises(soundscene.SoundsceneError, match=r"budget by [\d,]+ bytes") as caught:
        soundscene.export(model, tmp_path / "out", budget="dcase2024")
    assert not isinstance(caught.value, soundscene.UsageError)
    assert not any(tmp_path.iterdir())


def test_wrong_usage_says_the_way_out(model, scenes, tmp_path):
    with pytest.raises(soundscene.UsageError, match="Give the training --data"):
        soundscene.export(model, tmp_path / "out", int8=True)
    with pytest.raises(soundscene.UsageError, match="--overwrite"):
        soundscene.export(model, model.folder)
    with pytest.raises(soundscene.UsageError, match="from 0 to 1"):
        soundscene.export(model, tmp_path / "out", tolerance=float("nan"))
    renamed = {name: f"other {name}" for name in model.classes}
    with pytest.raises(soundscene.DatasetError, match="none of the model's classes"):
        soundscene.export(model, tmp_path / "out", int8=True, data=scenes, relabel=renamed)


def test_silent_data_gives_no_ranges(model, tmp_path):
    for name in model.classes:
        (tmp_path / "data" / name).mkdir(parents=True)
        write_wav(tmp_path / "data" / name / "1.wav", np.zeros(32_000), 16_000)
    with pytest.raises(soundscene.DatasetError, match="silent"):
        soundscene.export(model, tmp_path / "out", int8=True, data=tmp_path / "data")


def test_matching_undoes_a_change_of_scale_and_of_novelty(model, scenes):
    network, familiarity = onnx.load_from_string(model.files[0]["network"]), model.familiarities[0]
    (last,) = (node for node in network.graph.node if "logits" in node.output)
    last.output[0] = "half"
    network.graph.node.append(onnx.helper.make_node("Add", ["half", "half"], ["logits"]))
    shifted = replace(familiarity, usual=familiarity.usual - 1).to_bytes()
    files = {**model.files[0], "network": network.SerializeToString(), "familiarity": shifted}
    old, clips = model.spec.calibration, soundscene.load_dataset(scenes).clips[::8]
    examples = quantising._examples(model, clips)
    new = quantising._matched(model.changed(files=[files]), model, old, examples).spec.calibration
    assert new.temperature == pytest.approx(2 * old.temperature)
    assert new.unfamiliar_above == pytest.approx(old.unfamiliar_above + 1)
    assert new.usual_novelty == pytest.approx(old.usual_novelty + 1, abs=1e-6)


def test_float16_serves_heads_and_networks_and_is_not_rounded_again(
    cli, model, pretrained, scenes, tmp_path
):
    both = join([pretrained, model], weights=[1, 1], fusion="mean").save(tmp_path / "both")
    options = "--float16", "--json", "--data", scenes, "--threads", 1
    made = json.loads(cli("export", both.folder, "--out", tmp_path / "half", *options).stdout)
    share = made["costs"]["parameter_bytes"] / made["costs_before"]["parameter_bytes"]
    assert share == pytest.approx(0.5, abs=0.01)
    assert made["agreement"]["largest_difference"] < 0.02
    for options, message in (
        ({"float16": True}, "float16 already"),
        ({"int8": True}, "float32 model that it was made from"),
        ({"int8": True, "float16": True}, "Choose one"),
    ):
        with pytest.raises(soundscene.UsageError, match=message):
            soundscene.export(tmp_path / "half", tmp_path / "again", data=scenes, **options)
