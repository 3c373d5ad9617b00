from string import ascii_lowercase

import numpy as np
import pytest
import soundfile

import soundscene
from soundscene import DatasetError, UsageError
from soundscene.datasets import load_dataset, with_folds
from soundscene.evaluation.tuning import validation_clips


@pytest.fixture(scope="module")
def other(made_once, scenes):
    """Another sample rate, a larger validation share, and too little training to be any good."""

    def make(out):
        soundscene.train(scenes, out, system="cau-small-deltas", epochs=1, threads=1)

    return soundscene.load(made_once("weak-model", make), threads=1)


def raw_scores(model, clip):
    return np.array(list(model.changed(calibration=None).predict(clip).scores.values()))


def test_models_of_different_rates_are_joined(model, other, scenes, tmp_path, cli):
    out, clip = tmp_path / "both", scenes / "audio" / "rain-7-0.wav"
    result = cli("ensemble", model.folder, other.folder, "--weights", "3,1", "--out", out)
    assert "its models' mean calibration" in result.stderr
    joined = soundscene.load(out)
    expected = 0.75 * raw_scores(model, clip) + 0.25 * raw_scores(other, clip)
    np.testing.assert_allclose(raw_scores(joined, clip), expected, atol=1e-5)
    mean, first, second = (each.spec.calibration.model_dump() for each in (joined, model, other))
    for name in "temperature", "unfamiliar_above", "usual_novelty", "doubt", "shortness_power":
        assert mean[name] == pytest.approx(0.75 * first[name] + 0.25 * second[name])
    assert (mean["clips"], mean["accuracy"]) == (0, None)

    nested = soundscene.ensemble([out, other], tmp_path / "nested")
    assert [member.weight for member in nested.spec.members] == [0.375, 0.125, 0.5]


def test_calibration_uses_the_clips_that_every_member_held_out(model, other, scenes, tmp_path):
    joined = soundscene.ensemble([model, other], tmp_path / "both", data=scenes)
    assert other.spec.calibration.clips > model.spec.calibration.clips
    assert joined.spec.calibration.clips == model.spec.calibration.clips
    assert soundscene.evaluate(joined, scenes).left_out == 0


def test_a_retrained_member_is_judged_by_its_scores_from_before(model, scenes, tmp_path):
    assert model.spec.members[0].origin.trained_on == "train+validation"
    joined = soundscene.ensemble([model, model], tmp_path / "twice", data=scenes)
    now, before = joined.spec.calibration, model.spec.calibration
    assert now.clips == before.clips
    assert now.temperature == pytest.approx(before.temperature, rel=2e-3)
    assert now.log_loss == pytest.approx(before.log_loss, rel=2e-3)
    with pytest.raises(DatasetError, match="no validation clips"):
        validation_clips(model, load_dataset(scenes))


def test_selection_favours_the_better_member(model, scenes, tmp_path):
    teacher = model.changed(classes=("rain", "street", "forest"))
    options = {"system": "compact-binaural", "epochs": 10, "settings": {"teacher_share": 1}}
    misled = soundscene.train(scenes, tmp_path / "misled", teacher=teacher, threads=1, **options)
    joined = soundscene.ensemble([misled, model], tmp_path / "best", data=scenes, select=True)
    assert {member.name: member.weight for member in joined.spec.members}["compact"] > 0.7
    evaluation = soundscene.evaluate(joined, scenes)
    assert (evaluation.clips, evaluation.accuracy >= 0.9) == (12, True)


def test_a_held_out_fold_is_never_used_for_calibration(scenes, tmp_path):
    folded = with_folds(load_dataset(scenes))
    model = soundscene.train(folded, tmp_path / "t", fold=1, epochs=1, threads=1, train_on="train")
    clips = validation_clips(model, folded)
    assert len(clips) == model.spec.calibration.clips
    assert all(clip.fold != 1 and clip.split != "test" for clip in clips)


@pytest.mark.parametrize(
    ("renamed", "message"), [(True, "is a copy of a clip"), (False, "no validation clips")]
)
def test_converted_copies_of_training_clips_are_no_validation(
    model, scenes, tmp_path, renamed, message
):
    """Under their own names, they are known by their places before any is decoded."""
    for number, path in enumerate(sorted((scenes / "audio").glob("*-[0-5]-0.wav"))):
        stem = ascii_lowercase[number] if renamed else path.stem
        copy = tmp_path / "copies" / path.name.partition("-")[0] / f"{stem}.flac"
        copy.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(copy, *soundfile.read(path, dtype="int16"))
    with pytest.raises(DatasetError, match=message):
        soundscene.ensemble([model, model], tmp_path / "out", data=tmp_path / "copies")


def test_mistakes(model, scenes, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(UsageError, match="different classes"):
        soundscene.ensemble([model, model.changed(classes=("a", "b", "c"))], out)
    with pytest.raises(UsageError, match="as many weights"):
        soundscene.ensemble([model, model], out, weights=[1])
    with pytest.raises(UsageError, match="zero or more"):
        soundscene.ensemble([model, model], out, weights=[1, -1])
    with pytest.raises(UsageError, match="Give --data"):
        soundscene.ensemble([model, model], out, select=True)
    with pytest.raises(DatasetError, match="no validation clips"):
        soundscene.ensemble([model], out, data=scenes, relabel=dict.fromkeys(model.classes, "x"))
    assert not out.exists()
