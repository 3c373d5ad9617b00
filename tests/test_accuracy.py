"""On real recordings, one seed stays within four points of the figures in the docs."""

import re
from pathlib import Path

import accuracy
import adaptation
import everyday
import labelling
import numpy as np
import pytest
from scipy import signal

import soundscene
from soundscene.datasets import Manifest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_encoder")]

PAGE = (Path(__file__).parents[1] / "docs" / "accuracy.md").read_text()
MOST_OVERCONFIDENCE = {"scenes": 0.05, "microphones": 0.10, "scenes to everyday": 0.15}


def documented(system, test):
    row = re.search(rf"^\| `{system}` \| {test} \| ([\d.]+)% \| ([\d.]+)% \|", PAGE, re.MULTILINE)
    return [float(figure) / 100 for figure in row.groups()]


@pytest.fixture(scope="session")
def runs(made_once):
    return lambda system: made_once(f"accuracy-{system}", Path.mkdir)


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    train = soundscene.train
    monkeypatch.setattr(soundscene, "train", lambda *a, **k: train(*a, **k, threads=1))


@pytest.mark.parametrize("system", ["pretrained", "statistics", "compact"])
def test_scenes(system, real_data, runs):
    measured = accuracy.on_scenes(real_data, system, 0, runs(system))
    for test in ("scenes", "microphones"):
        assert measured[test].accuracy == pytest.approx(documented(system, test)[0], abs=0.04)
    assert measured["scenes"].ok >= 0.9
    if system == "compact":
        adapted = adaptation.measure(real_data, runs(system), system, every=8, threads=1)
        before, after, refused = adapted["measured", "five minutes"]
        assert (after >= before + 0.02, refused) == (True, 0)
        before, after, refused = adapted["measured", "one scene"]
        assert after >= before - 0.03
    if system == "pretrained":
        others = "scenes to everyday"
        assert measured[others].right == pytest.approx(documented(system, others)[1], abs=0.04)
        assert measured["microphones"].ok >= 0.7
        for test, most in MOST_OVERCONFIDENCE.items():
            assert abs(measured[test].confidence_if_ok - measured[test].right_if_ok) <= most, test


def test_everyday(real_data, tmp_path):
    right = accuracy.on_everyday(real_data, "pretrained", 0, tmp_path)["everyday"].right
    assert right == pytest.approx(documented("pretrained", "everyday")[1], abs=0.04)


def test_with_no_training(real_data):
    for name, least in ("everyday", 0.72), ("scenes", 0.64):
        measured = everyday.measure(real_data / name)
        assert measured["right"] >= max(least, measured["mean confidence"])


def test_sixty_answers_name_the_rest(real_data, tmp_path):
    truth = labelling.shuffled_files(real_data / "scenes", tmp_path / "clips")
    with labelling.opened(tmp_path / "project", tmp_path / "clips", "pretrained") as project:
        shares = labelling.curve(project, truth, lambda p, _: p.next_question(), 60)
    assert shares[-1] >= 0.87


@pytest.fixture(params=["pretrained", "compact"])
def of_two_folds(request, real_data, made_once):
    def make(out):
        clips = [c for c in soundscene.load_dataset(real_data / "scenes").clips if c.fold < 3]
        soundscene.train(Manifest.of(clips, "two folds"), out, system=request.param)

    return soundscene.load(made_once(f"two-folds-{request.param}", make), threads=1)


def test_init_on_three_classes_keeps_the_others(of_two_folds, real_data, tmp_path):
    scenes, few = soundscene.load_dataset(real_data / "scenes"), {"car", "home", "tram"}
    clips = [clip for clip in scenes.clips if clip.fold == 3 and clip.label in few]
    more = soundscene.train(Manifest.of(clips, "few"), tmp_path / "more", init=of_two_folds)
    before, after = (soundscene.evaluate(m, scenes, fold=4).by_class for m in (of_two_folds, more))
    assert np.mean([after[c] - before[c] for c in before.keys() - few]) >= -0.05
    assert np.mean([after[c] - before[c] for c in few]) >= 0


def test_quiet_short_and_muted_clips(of_two_folds, real_data):
    import soundfile

    clips = [c for c in soundscene.load_dataset(real_data / "scenes").clips if c.fold >= 3]
    sounds = [soundfile.read(clip.path, dtype="float32")[0] for clip in clips]

    def said(change):
        return list(of_two_folds.predict_many(map(change, sounds), sample_rate=44_100))

    def right(predictions):
        return np.array([p.label == c.label for p, c in zip(predictions, clips, strict=True)])

    plain = right(said(lambda x: x)).mean()
    assert right(said(lambda x: x * 10**-1.5)).mean() == pytest.approx(plain, abs=0.006)
    muted = said(lambda x: x * (abs(np.arange(len(x)) - 200_000) > 44_100))
    assert right(muted).mean() >= plain - 0.04
    short = said(lambda x: x[44_100:66_150])
    ok = np.array([each.status == "ok" for each in short])
    assert np.mean([each.confidence for each in short], where=ok) <= right(short)[ok].mean() + 0.1


def test_sixteen_rows_do_not_make_a_model_sure_of_strange_sounds(real_data, tmp_path):
    clips = soundscene.load_dataset(real_data / "scenes").clips
    labels = ("library", "park", "home", "office")
    rows = [clip for label in labels for clip in [c for c in clips if c.label == label][:4]]
    model = soundscene.train(Manifest.of(rows, "rows"), tmp_path / "model")
    time = np.arange(441_000) / 44_100
    chainsaw = 0.2 * signal.sawtooth(2 * np.pi * np.cumsum(140 + 50 * np.sin(1.3 * time)) / 44_100)
    said = model.predict(chainsaw, sample_rate=44_100)
    assert said.status == "unfamiliar"
    assert said.confidence < 0.5
    assert model.predict(real_data / "everyday" / "audio" / "construction-1.mp3").confidence < 0.7
