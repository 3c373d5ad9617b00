"""Quiet, short, muted and narrow-band recordings."""

import numpy as np
import pytest

import soundscene
from soundscene.audio import Window, resample
from soundscene.deploy.agreement import WaveformRunner, of_waveform
from soundscene.deploy.waveform import waveform_graph
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

STREET = synthesise("street", 3, 7, 2)
RNG = np.random.default_rng(0)
DITHER = np.rint(RNG.triangular(-1, 0, 1, STREET.shape)).astype(np.float32) / 32768
MUTED = STREET * (abs(np.arange(STREET.shape[1]) - 12_345) > 4000)


@pytest.fixture(params=["model", "pretrained"])
def each(request):
    return request.getfixturevalue(request.param)


def say(model, samples, rate=SAMPLE_RATE):
    return model.predict(samples, sample_rate=rate)


@pytest.mark.parametrize("gain_db", [20, -30, -75])
def test_the_level_changes_nothing(each, gain_db):
    samples = STREET * 10 ** (gain_db / 20)
    assert say(each, samples).scores == pytest.approx(say(each, STREET).scores, abs=1e-3)
    segments = each.timeline(np.tile(samples, 3), sample_rate=SAMPLE_RATE).segments
    assert [(segment.label, segment.status) for segment in segments] == [("street", "ok")]


def test_dither_is_silence_in_any_format(each):
    drift = np.rint(np.sin(np.arange(32_000) / 3000)) / 32768
    for samples in (DITHER, 0.9 * DITHER, drift, STREET * 1e-6):
        assert say(each, samples).status == "silent"


def test_a_model_that_hears_the_level_calls_all_below_dither_silent(scenes, tmp_path):
    model = soundscene.train(scenes, tmp_path / "m", epochs=1, settings={"gain": "none"}, threads=1)
    assert say(model, STREET * 10 ** (-75 / 20)).status == "silent"


@pytest.mark.parametrize("held", [0, 8 / 32768, -0.02], ids=["zero", "A-law's zero", "a sample"])
def test_a_mute_costs_nothing(each, held):
    said = say(each, np.where(MUTED == 0, held, STREET))
    assert (said.label, said.status) == ("street", "ok")
    cut = np.tile(np.delete(STREET, slice(8320, 16_480), axis=1), 2)[:, : STREET.shape[1]]
    assert said.scores == pytest.approx(say(each, cut).scores, abs=1e-4)


def test_the_waveform_graph_agrees_on_all_of_these(each):
    sounds = (STREET * 1e-4, DITHER, MUTED + 0.001, MUTED[:1], STREET[:, :9000], 0 * STREET)
    windows = [Window(x.astype(np.float32), SAMPLE_RATE, 0, 2) for x in sounds]
    agreed = of_waveform(each, WaveformRunner(waveform_graph(each), 1), windows)
    assert agreed.same_status == 1
    assert agreed.largest_difference < 1e-3


def test_missing_bandwidth_is_named(each, model):
    narrow = resample(synthesise("rain", 3, 7, 2), SAMPLE_RATE, 8000)
    said = say(each, narrow, 8000)
    assert said.status == "unfamiliar"
    assert "nothing above 4 kHz" in said.warning
    assert "nothing above 4 kHz" in each.timeline(narrow, sample_rate=8000).warning
    assert "nothing above 4 kHz" in say(model, resample(narrow, 8000, 44_100), 44_100).warning
    noise = say(each, RNG.normal(0, 0.1, 2 * SAMPLE_RATE))
    assert noise.warning is None


def test_a_bandwidth_that_training_had_is_not_missed(scenes, tmp_path):
    rows = ["file,label"]
    for scene in ("forest", "rain", "street"):
        narrow = resample(synthesise(scene, 40, 0, 2), SAMPLE_RATE, 8000)
        soundscene.audio.write_wav(tmp_path / f"{scene}.wav", narrow, 8000)
        rows.append(f"{scene}.wav,{scene}")
    (tmp_path / "narrow.csv").write_text("\n".join(rows))
    model = soundscene.train([scenes, tmp_path / "narrow.csv"], tmp_path / "m", system="statistics")
    more = soundscene.train(scenes, tmp_path / "more", init=model)
    assert [each.predict(tmp_path / "rain.wav").warning for each in (model, more)] == [None, None]
