import json

import numpy as np
import onnx
import pytest

import soundscene
from soundscene.audio import Window, cut_windows, open_audio, resample
from soundscene.deploy.agreement import WaveformRunner
from soundscene.deploy.front_end import Sound, network_input
from soundscene.deploy.waveform import waveform_graph
from soundscene.deploy.windows import generated_windows, intake
from soundscene.features import Plane, Planes, make_inputs, make_planes
from soundscene.graphs.builder import Builder
from soundscene.graphs.runtime import Runner
from soundscene.model import join
from soundscene.model.spec import Calibration

NOISE = np.random.default_rng(0).standard_normal((2, 20_011)).astype(np.float32) / 20
LEFT, RIGHT = NOISE
SOUNDS = {
    "stereo": NOISE,
    "one channel": NOISE[:1],
    "dead left": np.stack([LEFT / 1000, RIGHT]),
    "right just silent": np.stack([LEFT / 1000, RIGHT / 3000]),
    "inverted": np.stack([LEFT, RIGHT / 10 - LEFT]),
    "under a second": NOISE[:, :9000],
    "zeros": 0 * NOISE,
}


def window_of(samples, rate):
    return Window(np.ascontiguousarray(samples, np.float32), rate, 0.0, samples.shape[1] / rate)


def image_in_onnx(samples, plane):
    g = Builder("image")
    sound = Sound(g.input("samples", ["channels", "frames"]), 16_000)
    stack = network_input(g, sound, Planes((plane,)))
    g.output("image", stack, [1, 1, plane.bands, "width"])
    [[[image]]] = Runner(g.model().SerializeToString(), "image", ["image"])({"samples": samples})
    return image


def assert_same(model, graph, windows):
    run = WaveformRunner(graph, 1)
    for window in windows:
        expected, said = model.score_window(window), run(window.samples)
        np.testing.assert_allclose(said.scores, expected.scores, atol=1e-3)
        assert said.status == expected.status


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"view": "side", "gain": "peak", "mel_scale": "htk"},
        {"view": "right", "n_fft": 400, "hop": 160, "bands": 40, "min_hz": 60, "max_hz": 7000},
        {"view": "left", "n_fft": 630, "hop": 97, "bands": 32, "floor": 1e-4},
        {"view": "mid", "n_fft": 256, "hop": 600, "bands": 20},
    ],
    ids=str,
)
def test_the_graph_makes_the_front_ends_planes(settings):
    plane = Plane(sample_rate=16_000, **settings)
    expected = make_planes(window_of(NOISE, 16_000), [plane])[plane]
    np.testing.assert_allclose(image_in_onnx(NOISE, plane), expected, atol=1e-3)


@pytest.mark.parametrize("sound", SOUNDS)
def test_the_graph_mixes_channels_and_repeats_frames_as_prediction_does(sound):
    plane = Plane(sample_rate=16_000, gain="peak")
    [[expected]] = make_inputs(window_of(SOUNDS[sound], 16_000), [Planes((plane,))])[0].values()
    np.testing.assert_allclose(image_in_onnx(SOUNDS[sound], plane), expected, atol=1e-3)


def test_scores_and_every_status_are_the_models(model, shipped, windows):
    rate = intake(model).sample_rate
    scenes = [resample(w.samples, w.sample_rate, rate) for w in windows]
    beep = 0.5 * np.sin(np.arange(2 * rate)[None] * 0.7) * (np.arange(2 * rate) % 4000 < 2000)
    offset = np.full((2, 10 * rate), 0.7) + 1e-5 * np.resize(NOISE, (2, 10 * rate))
    heard = [window_of(samples, rate) for samples in [*scenes, beep, offset, *SOUNDS.values()]]
    assert {model.score_window(w).status for w in heard} == {"ok", "unfamiliar", "silent"}
    assert_same(model, (shipped / "waveform.onnx").read_bytes(), heard)


@pytest.mark.parametrize("fusion", ["mean", "geometric"])
def test_an_ensemble_is_fused_and_calibrated_in_the_graph(untrained, fusion):
    members = [untrained(name).model for name in ("mars-type2-ms", "cau-small-deltas")]
    model = join(members, weights=[3, 1], fusion=fusion)
    heard = list(generated_windows(model))
    novelty = sorted(
        np.average(model.score_window(w).outputs.novelty, weights=[3, 1]) for w in heard
    )
    calibration = Calibration(
        temperature=0.1, unfamiliar_above=np.mean(novelty[3:5]), clips=1, accuracy=1, log_loss=0
    )
    model = model.changed(calibration=calibration)
    graph = waveform_graph(model)
    assert_same(model, graph, heard)
    with pytest.raises(Exception, match="invalid dimensions"):
        WaveformRunner(graph, 1)(NOISE[:1])


def test_members_of_different_rates_share_a_graph_at_the_higher_one(untrained, tmp_path):
    members = [untrained(name).model for name in ("compact", "cau-small-deltas")]
    model = join(members, weights=[1, 1], fusion="mean")
    soundscene.export(model, tmp_path / "out", waveform=True)
    assert intake(model) == (48_000, 2)
    assert_same(model, (tmp_path / "out" / "waveform.onnx").read_bytes(), generated_windows(model))


@pytest.mark.parametrize("system", ["compact", "mars-type2-ms", "cau-small-deltas"])
def test_real_clips_get_the_scores_of_predict(untrained, real_data, system):
    sharp = Calibration(temperature=0.2, unfamiliar_above=1.0, clips=1, accuracy=1, log_loss=0)
    model = untrained(system).model.changed(window_seconds=10.0, calibration=sharp)
    run = WaveformRunner(waveform_graph(model), 1)
    for path in sorted((real_data / "binaural").glob("*.flac"))[:3]:
        with open_audio(path) as recording:
            (window,) = cut_windows(recording, 10.0)
        said = run(resample(window.samples, window.sample_rate, intake(model).sample_rate))
        assert said.scores == pytest.approx(list(model.predict(path).scores.values()), abs=1e-3)


def test_the_file_is_small_standard_and_describes_itself(model, shipped):
    graph = onnx.load(shipped / "waveform.onnx")
    onnx.checker.check_model(graph, full_check=True)
    about = {entry.key: json.loads(entry.value) for entry in graph.metadata_props}
    assert about == {
        "classes": ["forest", "rain", "street"],
        "statuses": ["ok", "unfamiliar", "silent"],
        "sample_rate": 16_000,
        "channels": 1,
        "window_seconds": 2.0,
        "too_low_rate": 12_000,
        "calibrated": True,
    }
    familiarity = soundscene.info(model, latency=False).familiarity_bytes
    assert graph.ByteSize() < len(model.files[0]["network"]) + familiarity + 140_000


def test_what_no_graph_can_hold_is_refused(untrained, tmp_path):
    def refuses(model, message):
        with pytest.raises(soundscene.UsageError, match=message):
            soundscene.export(model, tmp_path / "out", waveform=True)

    odd_rates = [untrained("compact").model, untrained("compact", sample_rate=16_001).model]
    refuses(join(odd_rates, weights=[1, 1], fusion="mean"), "cannot resample from 16001 to 16000")
    refuses(untrained("cau-small-hpss").model, "harmonic from percussive")
    refuses(untrained("cau-small-deltas", n_fft=2 * 1031).model, "large prime factor")
    assert not any(tmp_path.iterdir())
