import json
import shutil

import numpy as np
import pytest
import soundfile

import soundscene
from soundscene import DatasetError
from soundscene.audio import write_wav
from soundscene.evaluation import Outcome, measure
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


def table(folder, *rows, header="file,label,identifier"):
    (folder / "table.csv").write_text("\n".join([header, *rows]) + "\n")
    return folder / "table.csv"


def new_clip(folder, scene, location):
    write_wav(folder / f"{scene}{location}.wav", synthesise(scene, location, 5, 2), SAMPLE_RATE)
    return f"{scene}{location}.wav"


def test_the_test_split_is_used_with_its_devices(model, scenes):
    evaluation = soundscene.evaluate(model, scenes)
    assert (evaluation.clips, evaluation.left_out, evaluation.notes) == (12, 0, [])
    assert evaluation.seen_devices == evaluation.by_device["a"]
    assert evaluation.unseen_devices == evaluation.by_device["b"]
    truth = [model.predict(o.clip.path).scores[o.clip.label] for o in evaluation.outcomes]
    assert evaluation.log_loss == pytest.approx(-np.log(truth).mean())


def test_without_a_split_training_and_validation_clips_are_left_out(model, scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "moved")
    rows = (data / "meta.csv").read_text().splitlines()
    (data / "meta.csv").write_text("\n".join(row.rsplit(",", 1)[0] for row in rows))
    evaluation = soundscene.evaluate(model, data)
    assert (evaluation.clips, evaluation.left_out) == (12, 36)
    assert "Left out 36 clips" in evaluation.notes[0]


def test_a_new_clip_from_a_training_location_is_left_out_of_the_same_dataset(
    model, scenes, tmp_path
):
    data = shutil.copytree(scenes, tmp_path / "moved")
    with open(data / "meta.csv", "a") as meta:
        meta.write(f"{new_clip(data, 'rain', 0)},rain,rain-0,a,test\n")
    evaluation = soundscene.evaluate(model, data)
    assert (evaluation.clips, evaluation.left_out) == (12, 1)


def test_a_moved_dataset_is_known_by_the_files_beside_the_clips(model, scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / "moved")
    row = f"audio/{new_clip(data / 'audio', 'rain', 0)},rain,rain-0"
    with pytest.raises(DatasetError, match="heard all 1 clips"):
        soundscene.evaluate(model, table(data, row))


def test_pooled_log_loss_skips_a_class_that_one_model_lacks(scenes):
    clip = soundscene.load_dataset(scenes).clips[0]
    knows = Outcome(clip, "forest", {"forest": 0.5, "rain": 0.5})
    lacks = Outcome(clip, "rain", {"street": 0.1, "rain": 0.9})
    assert measure([knows, lacks]).log_loss == pytest.approx(np.log(2))


def test_the_same_identifier_in_another_table_is_one_place_unless_it_has_a_scope(model, tmp_path):
    row = f"{new_clip(tmp_path, 'rain', 30)},Rain,rain-0"
    with pytest.raises(DatasetError, match=r"heard all 1 clips.*identifier_scope"):
        soundscene.evaluate(model, table(tmp_path, row))
    data = table(tmp_path, f"{row},june", header="file,label,identifier,identifier_scope")
    assert soundscene.evaluate(model, data).by_class == {"Rain": 1}


def test_a_training_clip_is_known_under_any_name_format_or_span(model, scenes, tmp_path):
    shutil.copy(scenes / "audio" / "rain-0-0.wav", tmp_path / "renamed.wav")
    shutil.copy(scenes / "audio" / "rain-1-0.wav", tmp_path / "span.wav")
    samples, rate = soundfile.read(scenes / "audio" / "rain-2-0.wav", dtype="int16")
    soundfile.write(tmp_path / "converted.flac", samples, rate)
    rows = ["renamed.wav,rain,p,,", "span.wav,rain,q,0.5,1.5", "converted.flac,rain,r,,"]
    header = "file,label,identifier,start,end"
    with pytest.raises(DatasetError, match=r"heard all 3 clips.*other places"):
        soundscene.evaluate(model, table(tmp_path, *rows, header=header))


def test_silence_is_wrong_and_an_unreadable_clip_is_reported(model, tmp_path):
    write_wav(tmp_path / "silent.wav", np.zeros((1, 2 * SAMPLE_RATE), np.float32), SAMPLE_RATE)
    rows = [f"{new_clip(tmp_path, 'forest', 0)},forest", "silent.wav,forest", "gone.wav,forest"]
    evaluation = soundscene.evaluate(model, table(tmp_path, *rows, header="file,label"))
    assert (evaluation.accuracy, evaluation.clips, evaluation.silent) == (0.5, 2, 1)
    assert "gone.wav" in evaluation.failed[0]
    assert "optimistic" in evaluation.notes[0]


def test_relabelling_adds_the_probabilities_of_merged_classes(model, scenes):
    merged = soundscene.evaluate(model, scenes, relabel={"forest": "nature", "rain": "nature"})
    assert list(merged.by_class) == ["nature", "street"]
    outcome = merged.outcomes[0]
    scores = model.predict(outcome.clip.path).scores
    assert outcome.scores["nature"] == pytest.approx(scores["forest"] + scores["rain"])


def test_classes_that_the_model_does_not_know(model, tmp_path):
    cafe, forest = f"{new_clip(tmp_path, 'cafe', 0)},cafe,p", new_clip(tmp_path, "forest", 0)
    with pytest.raises(DatasetError, match="--relabel"):
        soundscene.evaluate(model, table(tmp_path, cafe))
    evaluation = soundscene.evaluate(model, table(tmp_path, cafe, f"{forest},forest,q"))
    assert evaluation.by_class == {"cafe": 0, "forest": 1}
    assert "does not know cafe" in evaluation.notes[0]


def test_the_rows_of_clips_give_score_the_same_figures(cli, model, scenes, tmp_path):
    (tmp_path / "names.csv").write_text("old,new\nforest,=1+1\n")
    out, relabel = tmp_path / "clips.csv", ["--relabel", tmp_path / "names.csv"]
    arguments = ["evaluate", model.folder, scenes, "--out", out, "--threads=1", *relabel]
    evaluated = json.loads(cli(*arguments, "--json").stdout)
    scored = soundscene.score(out, scenes, relabel={"forest": "=1+1"})
    assert (scored.confusion, scored.extra_rows) == (evaluated["confusion"], 0)
    assert scored.log_loss == pytest.approx(evaluated["log_loss"])
    assert "audio/forest-6-0.wav,0.0,,'=1+1," in out.read_text()
    assert "--overwrite" in cli(*arguments, status=2).stderr
