"""What 0.1.0 promised: its manual's examples and names work, and its stored files mean the same."""

import json
import re
import shutil
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from release.results import PITCHES, model_results, sound, table_results, write, write_recordings
from test_docs import ROOT, run_examples, runnable
from typer.main import get_command

import soundscene
from soundscene.cli import app

RELEASE = Path(__file__).with_name("release")
RESULTS = json.loads((RELEASE / "results.json").read_text())
PAGES = list(filter(runnable, sorted(RELEASE.glob("manual/*.md"))))  # its code blocks alone
# The changelog's step back to the old default (not with `--init`), and then the shortest runs.
UPGRADES = {
    r"soundscene train (?!.*--(system|init))": r"\g<0>--system compact ",
    r"soundscene (train|compare) ": r"\g<0>--epochs 1 --train-on train --threads 1 ",
    r"soundscene compare ": r"\g<0>--max-folds compact=1 ",
    r"soundscene\.train\([^)]*": r'\g<0>, system="compact", epochs=1, threads=1',
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The models and tables of 0.1.0, beside their recordings. Do not change it."""
    folder = tmp_path_factory.mktemp("release").resolve()
    write_recordings(folder)
    shutil.unpack_archive(RELEASE / "files.zip", folder)
    for table in folder.glob("*.csv"):
        table.write_bytes(table.read_bytes().replace(b"FOLDER", bytes(folder)))
    return folder


def approximately(value, tolerance):
    if isinstance(value, dict):
        return {key: approximately(each, tolerance) for key, each in value.items()}
    if isinstance(value, list):
        return [approximately(each, tolerance) for each in value]
    return pytest.approx(value, abs=tolerance) if isinstance(value, float) else value


def test_its_default_model_gives_the_same_predictions_and_timelines(stored):
    assert model_results("compact", stored) == approximately(RESULTS["compact"], 1e-3)


def test_its_int8_ensemble_gives_the_same_predictions_and_timeline(stored):
    """Another processor may tip a rounding, and with it the status of a single window."""
    results, expected = model_results("int8-ensemble", stored), RESULTS["int8-ensemble"]
    assert results == approximately(expected, 0.02) | {"unsmoothed": ANY}


@pytest.mark.parametrize("name", ["walk.csv", "walk.reviewed.csv", "walk.excel.csv"])
def test_its_reviewed_tables_give_the_same_clips(stored, name):
    assert table_results(name, stored) == RESULTS[name]


def test_its_models_still_know_their_training_clips(stored):
    with pytest.raises(soundscene.DatasetError, match="all 18 clips"):
        soundscene.evaluate(stored / "compact", stored / "train", threads=1)


@pytest.mark.slow
def test_training_goes_on_from_its_default_model(stored, tmp_path):
    still = {"learning_rate": 1e-9}
    options = {"init": stored / "compact", "epochs": 1, "settings": still, "threads": 1}
    model = soundscene.train(stored / "train", tmp_path / "more", **options)
    said = [model.predict(sound(scene, 2, 20), sample_rate=16_000).label for scene in PITCHES]
    assert said == list(PITCHES)


NAMES = """AudioError DatasetError Evaluation Listener Model ModelError Moment Prediction Segment
    SoundsceneError Survey Timeline UsageError check compare demo ensemble evaluate export fetch
    info list_systems listen load load_dataset load_system predict score timelines train
    write_predictions write_report write_timelines"""
OPTIONS = {
    "check": "json relabel threads",
    "compare": "by-class device epochs fold json out overwrite relabel scheduler seeds set "
    "skip-unreadable threads train-on",
    "demo": "out overwrite threads",
    "ensemble": "data fusion out overwrite relabel select threads weights",
    "evaluate": "fold json overwrite relabel report threads",
    "export": "budget data int8 json out overwrite relabel threads tolerance waveform",
    "fetch": "out overwrite yes",
    "info": "budget json threads",
    "listen": "channels hop input json rate scene-seconds threads",
    "predict": "format out overwrite scheduler threads",
    "score": "fold json relabel",
    "systems": "json",
    "timeline": "format hop out overwrite scene-seconds scheduler start threads timezone",
    "train": "device epochs fold init out overwrite relabel scheduler seed set skip-unreadable "
    "system teacher threads train-on",
}
SETTINGS = {
    "front_end": "sample_rate n_fft hop views parts gain bands mel_scale min_hz max_hz floor upmix "
    "window_seconds",
    "network": "name options standardise deltas",
    "augmentation": "crop_share crop_seconds mixup_alpha mixup_per_example device_share gain_db",
    "training": "epochs epochs_for_one_hour batch_size learning_rate weight_decay schedule "
    "slow_down_after stop_after keep balance_classes validation_share validation_by retrain "
    "teacher_share teacher_temperature",
}
JSON_FIELDS = {
    "predict compact walk.wav --format jsonl": "file label confidence scores status",
    "timeline compact walk.wav --format jsonl --start 2024-05-28T10:00": "file start end label "
    "confidence status level_db start_time end_time",
    "evaluate compact test --json": "accuracy log_loss calibration_error by_class by_device "
    "by_city seen_devices unseen_devices classes confusion clips silent unfamiliar left_out "
    "extra_rows failed notes",
    "info compact --json": "parameters parameter_bytes familiarity_bytes",
    "listen compact --input -": "start end label confidence status level_db scores",
}


def missing(names, found):
    return sorted(set(names.split()) - set(found))


def test_its_python_names_remain():
    assert missing(NAMES, (name for name in soundscene.__all__ if getattr(soundscene, name))) == []


@pytest.mark.parametrize("command", OPTIONS)
def test_its_options_remain(command):
    parameters = get_command(app).commands[command].params
    options = [option.removeprefix("--") for each in parameters for option in each.opts]
    assert missing(OPTIONS[command], options) == []


@pytest.mark.parametrize("section", SETTINGS)
def test_its_settings_remain(section):
    assert missing(SETTINGS[section], soundscene.load_system("compact").recipe[section]) == []


@pytest.mark.parametrize("command", JSON_FIELDS, ids=lambda command: command.split()[0])
def test_its_json_fields_remain(command, stored, cli):
    with open(stored / "clips/hum.wav", "rb") as audio:
        printed = cli(*command.split(), "--threads", 1, cwd=stored, stdin=audio).stdout
    first, _ = json.JSONDecoder().raw_decode(printed)
    assert missing(JSON_FIELDS[command], first) == []


def test_its_csv_columns_keep_their_places(stored, tmp_path):
    model, walk = stored / "compact", stored / "walk.wav"
    soundscene.write_predictions(model, walk, tmp_path / "scenes.csv", threads=1)
    soundscene.write_timelines(model, walk, tmp_path / "timeline.csv", threads=1)
    scores = "file,label,confidence,status,error,score:drone,score:hum,score:whine\n"
    assert (tmp_path / "scenes.csv").read_text().startswith(scores)
    old_header = (stored / "walk.csv").read_text().splitlines()[0]
    assert (tmp_path / "timeline.csv").read_text().startswith(old_header)


def test_its_listener_still_remembers_the_timeline(stored):
    model = soundscene.load(stored / "compact", threads=1)
    samples = np.concatenate([sound("hum", 8), sound("drone", 8)])
    listener = soundscene.Listener(model, 16_000, hop=1, remember=True)
    moments = [moment for block in np.array_split(samples, 7) for moment in listener.push(block)]
    listener.finish()
    assert (moments[0].label, moments[-1].label, moments[-1].end) == ("hum", "drone", 16)
    assert list(listener.timeline()) == list(model.timeline(samples, sample_rate=16_000, hop=1))


@pytest.fixture
def desk(tmp_path):
    """A folder with everything that the examples name, but for a model."""
    for folder, takes in (("recordings", range(30, 34)), ("test_set", (40, 41)), ("new", [50])):
        for number, scene in enumerate(PITCHES):
            for take, name in zip(takes, "abcd", strict=False):
                samples = sound(scene, 1, 100 * number + take)
                write(tmp_path / folder / scene / f"{name}.wav", np.stack([samples, samples]))
    shutil.copytree(tmp_path / "new", tmp_path / "sd-card")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=lambda *_: ["browser"])
    for name in ("walk.wav", "walk.m4a"):
        write(tmp_path / name, np.stack([sound("hum", 6, 60)] * 2))
    for name in ("review.csv", "walk.reviewed.csv"):
        (tmp_path / name).write_text("file,start,end,label,reviewed\nwalk.wav,0,3,hum,yes\n")
    (tmp_path / "merge.csv").write_text("old,new\nhum,low\ndrone,low\n")
    return tmp_path


def upgraded(code):
    for old, new in UPGRADES.items():
        code = re.sub(old, new, code)
    return code


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_examples_run(page, desk, stored):
    if page.name != "README.md":  # which makes its own
        shutil.copytree(stored / "compact", desk / "model")
    run_examples([(*kind, upgraded(code)) for *kind, code in runnable(page)], desk)
