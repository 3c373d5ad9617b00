import numpy as np
import pytest

import soundscene
from soundscene import DatasetError
from soundscene.audio import write_wav
from soundscene.examples import prepare
from soundscene.training.table_teacher import TableTeacher, read_scores
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

CLASSES = ("forest", "rain", "street")
HEADER = "filename\tscene_label\tstreet\tforest\train"
# This teacher takes forests for streets, and streets for forests.
ROWS = {"forest": "street\t0.9\t0.1\t0", "rain": "rain\t0\t0\t1", "street": "forest\t0.1\t0.9\t0"}


def table(scenes, tmp_path, change=str):
    clips = [clip for clip in soundscene.load_dataset(scenes).clips if clip.split == "train"]
    rows = [f"elsewhere/{clip.name}\t{ROWS[clip.label]}" for clip in clips]
    (path := tmp_path / "scores.tsv").write_text(change("\n".join([HEADER, *rows])))
    return path


def test_scores_are_merged_put_in_order_and_softened(scenes, tmp_path):
    (path := tmp_path / "scores.csv").write_text(
        "file,label,Street,road,forest,beach,rain\nforest-0-0.wav,forest,0.01,0.03,0.36,0.6,0\n"
    )
    clips = soundscene.load_dataset(scenes).clips
    examples = prepare(clips[:1], 1, ())
    teacher = TableTeacher.of(read_scores(path, {"road": "street"}), clips, examples, CLASSES)
    np.testing.assert_allclose(teacher.targets(examples, 2), [[0.75, 0, 0.25]] * 2)


@pytest.mark.parametrize(("system", "epochs"), [("compact", 10), ("statistics", None)])
def test_a_student_follows_the_table_and_is_validated_without_it(scenes, tmp_path, system, epochs):
    options = {"system": system, "epochs": epochs, "settings": {"teacher_share": 1}, "threads": 1}
    student = soundscene.train(scenes, tmp_path / "m", teacher=table(scenes, tmp_path), **options)
    labels = [student.predict(scenes / "audio" / f"{c}-7-0.wav").label for c in CLASSES]
    assert labels == ["street", "rain", "forest"]
    assert student.spec.calibration.accuracy > 0.8


def test_compare_relabels_the_columns_once_as_train_does(scenes, tmp_path):
    relabel = {"forest": "rain", "rain": "wet", "street": "wet"}
    options = {"teacher": table(scenes, tmp_path), "relabel": relabel, "threads": 1}
    soundscene.compare(scenes, ["statistics"], tmp_path / "runs", **options)
    [compared] = map(soundscene.load, (tmp_path / "runs").glob("*/statistics"))
    alone = soundscene.train(scenes, tmp_path / "m", system="statistics", **options)
    assert (compared.classes, compared.identity) == (["rain", "wet"], alone.identity)


def test_other_scores_are_another_run(scenes, tmp_path):
    options = {"system": "statistics", "keep_finished": True, "threads": 1}
    soundscene.train(scenes, tmp_path / "m", teacher=table(scenes, tmp_path), **options)
    changed = table(scenes, tmp_path, lambda text: text.replace("0.9", "0.8"))
    with pytest.raises(soundscene.UsageError, match="other data or settings"):
        soundscene.train(scenes, tmp_path / "m", teacher=changed, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("rain-2-1", "rain-x"), "1 of the 36 clips .* audio/rain-2-1.wav"),
        (lambda t: t.replace("rain-2-1", "rain-2-0"), "rain-2-0.wav twice"),
        (lambda t: t.replace("forest\train", "forest\tdrizzle"), "no scores for rain"),
        (lambda t: t.replace("0\t0\t1", "0\t0\t0"), "row 14: every score"),
        (lambda t: t.replace("0\t0\t1", "0\t0\t7.2"), "not a probability"),
        (lambda t: "filename\tscene_label\nrain-2-0.wav\train", "labels but no scores"),
    ],
)
def test_a_bad_table_is_named(scenes, tmp_path, change, message):
    teacher = table(scenes, tmp_path, change)
    with pytest.raises(DatasetError, match=message):
        soundscene.train(scenes, tmp_path / "m", system="statistics", teacher=teacher)


def test_unlabelled_audio_needs_its_rows_too(scenes, tmp_path):
    write_wav(loose := tmp_path / "loose.wav", synthesise("rain", 30, 0, 2), SAMPLE_RATE)
    options = {"epochs": 1, "unlabelled": loose, "threads": 1}
    with pytest.raises(DatasetError, match=r"1 of the 37 clips .*loose\.wav"):
        soundscene.train(scenes, tmp_path / "m", teacher=table(scenes, tmp_path), **options)
    teacher = table(scenes, tmp_path, lambda text: f"{text}\nloose.wav\t{ROWS['rain']}")
    student = soundscene.train(scenes, tmp_path / "m", teacher=teacher, **options)
    assert student.spec.members[0].origin.clips == 37
