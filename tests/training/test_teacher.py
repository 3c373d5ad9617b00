import numpy as np
import pytest

import soundscene
from soundscene import UsageError
from soundscene.audio import write_wav
from soundscene.datasets import Manifest
from soundscene.examples import Feature, prepare
from soundscene.examples.example import window_of
from soundscene.features import Variant, make_inputs
from soundscene.model import join
from soundscene.model.fusion import fuse, soften
from soundscene.training.teacher import teacher_targets
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


def test_the_teacher_scores_what_the_student_hears(model, pretrained, scenes):
    teacher = join([pretrained, model], weights=[2, 1], fusion="mean")
    examples = prepare(soundscene.load_dataset(scenes).clips[::30], 2, ())
    student = Feature(model.inputs[0], variants=2, seed=5)
    targets = teacher_targets(teacher, student, examples, ["street", "new", "forest", "rain"], 3)
    for example, rows in zip(examples, targets, strict=True):
        rng = np.random.default_rng([5, int(example.sound, 16)])
        variants = [None, Variant.draw(rng), Variant.draw(rng)]
        heard = make_inputs(window_of(example), teacher.inputs, variants)
        fused = fuse([teacher.run(inputs).logits for inputs in heard], [2, 1], "mean")
        np.testing.assert_allclose(rows[:, [2, 3, 0]], soften(fused, 3), atol=1e-4)
        assert not rows[:, 1].any()


@pytest.mark.slow
def test_a_student_learns_a_scene_from_unlabelled_audio_alone(model, scenes, tmp_path, cli):
    clips = soundscene.load_dataset(scenes).clips
    # The one clip that is labelled rain is a street, so only the teacher can show what rain is.
    known = [c for c in clips if c.label != "rain" and c.split == "train"]
    rows = [f"{c.path},{'rain' if c is known[-1] else c.label}" for c in known]
    (tmp_path / "known.csv").write_text("\n".join(["file,label", *rows]))
    (tmp_path / "loose").mkdir()
    for place in range(30, 38):
        write_wav(tmp_path / "loose" / f"{place}.wav", synthesise("rain", place, 0, 2), SAMPLE_RATE)
    options = ["--epochs=15", "--threads=1", "--set=validation_share=0", "--set=teacher_share=1"]
    options += ["--teacher", model.folder, "--unlabelled", "loose"]
    cli("train", "known.csv", "--out", "student", *options, cwd=tmp_path)
    student = soundscene.load(tmp_path / "student")
    assert soundscene.evaluate(student, scenes).by_class["rain"] == 1
    heard = [
        clips[0]._replace(path=str(tmp_path / "loose" / "30.wav"), location="x", identifier=None)
    ]
    with pytest.raises(soundscene.DatasetError, match="has heard all"):
        soundscene.evaluate(student, Manifest.of(heard, "heard"))


def test_unlabelled_audio_needs_a_teacher_and_a_network(model, scenes, tmp_path):
    options = {"data": scenes, "out": tmp_path / "m", "unlabelled": scenes / "audio"}
    with pytest.raises(UsageError, match="needs a --teacher"):
        soundscene.train(**options, system="compact")
    with pytest.raises(UsageError, match="Only a network"):
        soundscene.train(**options, system="statistics", teacher=model)
    with pytest.raises(UsageError, match="holds no recordings"):
        soundscene.train(**options | {"unlabelled": tmp_path}, system="compact", teacher=model)


@pytest.mark.parametrize("role", ["init", "teacher"])
def test_an_unsaved_model_cannot_go_to_a_cluster(role, model, scenes, tmp_path):
    with pytest.raises(UsageError, match="Save it first"):
        soundscene.train(scenes, tmp_path / "m", scheduler="unused", **{role: model.changed()})
