import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import onnx
import pytest
from scipy import signal

import soundscene
from soundscene import DatasetError, ModelError, UsageError
from soundscene.audio import write_wav
from soundscene.features.plane import band_centres_hz
from soundscene.graphs.builder import Builder
from soundscene.model import join
from soundscene.training.heads.state import HeadState
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SCENES = ("forest", "rain", "street")
TAPS = np.convolve([0.3, -0.24], [1, *[0] * 11, 0.6])  # thin, with an echo from its case


def recorded(samples):
    return signal.lfilter(TAPS, 1, samples).astype(np.float32)


@pytest.fixture(scope="module")
def device(made_once):
    """A folder for each scene, with 32 s from eight new places."""

    def make(folder):
        for scene in SCENES:
            (folder / scene).mkdir(parents=True)
            for place in range(40, 48):
                sound = recorded(synthesise(scene, place, 0, 4))
                write_wav(folder / scene / f"{scene}-at-{place}x.wav", sound, SAMPLE_RATE)

    return made_once("device", make)


@pytest.fixture(scope="module")
def adapted(made_once, model, device):
    folder = made_once("adapted", lambda out: soundscene.adapt(model, [device], out=out))
    return soundscene.load(folder, threads=1)


def distance(model, original):
    """From the original's logits on its own microphone, to the model's through the device."""

    def logits(each, samples):
        window = soundscene.audio.Window(samples, SAMPLE_RATE, 0, 2)
        values = each.score_window(window).outputs.logits
        return values - values.mean(axis=1, keepdims=True)

    sounds = [synthesise(scene, place, 0, 2) for scene in SCENES for place in (50, 51, 52)]
    return np.mean([abs(logits(model, recorded(x)) - logits(original, x)) for x in sounds])


def response_error_db(model):
    plane = model.inputs[0].layout
    hertz = band_centres_hz(plane)
    response_db = 20 * np.log10(abs(signal.freqz(TAPS, worN=hertz, fs=SAMPLE_RATE)[1]))
    return (response_db + (plane.equaliser_db or 0))[(hertz > 200) & (hertz < 7000)].std()


def test_the_equaliser_undoes_the_response_and_nothing_else_changes(model, adapted):
    assert response_error_db(adapted) < response_error_db(model) / 4
    assert distance(adapted, model) < distance(model, model) / 2
    assert (adapted.classes, adapted.files[0]["network"]) == (
        model.classes,
        model.files[0]["network"],
    )
    assert adapted.spec.calibration.temperature == model.spec.calibration.temperature
    assert adapted.spec.calibration.accuracy is None


def test_its_audio_is_kept_out_of_evaluation(model, adapted, device, scenes, tmp_path):
    assert soundscene.evaluate(model, device).clips == 24
    joined = soundscene.ensemble([adapted, model], tmp_path / "joined")
    for each in (adapted, joined):
        with pytest.raises(DatasetError, match="has heard all"):
            soundscene.evaluate(
                each, shutil.copytree(device, tmp_path / "copy", dirs_exist_ok=True)
            )
    assert soundscene.evaluate(adapted, scenes).clips == 12


def test_it_survives_export_and_int8_may_come_first(model, adapted, device, scenes, tmp_path):
    small = soundscene.export(adapted, tmp_path / "small", int8=True, waveform=True, data=scenes)
    assert small.model.inputs == adapted.inputs
    assert small.costs.macs_per_second == soundscene.info(model, latency=False).macs_per_second
    first = soundscene.export(model, tmp_path / "first", int8=True, data=scenes).model
    after = soundscene.adapt(first, device, tmp_path / "after")
    assert after.files[0]["network"] == small.model.files[0]["network"]
    assert distance(after, model) < distance(model, model) / 2


def test_an_ensemble_with_a_head_needs_no_pytorch(model, pretrained, device, tmp_path):
    both = join([pretrained, model], weights=[1, 1], fusion="mean").save(tmp_path / "both")
    code = "import sys; sys.modules['torch'] = None; from soundscene.cli import main; main()"
    command = [sys.executable, "-c", code, "adapt", both.folder, device, "--out", tmp_path / "new"]
    result = subprocess.run([*command, "--threads=1"], capture_output=True, text=True, check=True)
    assert "from 96 s of audio" in result.stderr
    assert distance(soundscene.load(tmp_path / "new"), both) < distance(both, both) / 2


def test_a_network_that_hears_the_level_gets_that_back_too(scenes, device, tmp_path):
    options = {"system": "compact-binaural", "settings": {"gain": "none"}, "epochs": 1}
    before = soundscene.train(scenes, tmp_path / "before", threads=1, **options)
    after = soundscene.adapt(before, device, tmp_path / "after", labelled=device)
    for plane in after.inputs[0].planes:
        hertz = band_centres_hz(plane)
        response_db = 20 * np.log10(abs(signal.freqz(TAPS, worN=hertz, fs=SAMPLE_RATE)[1]))
        assert response_db.mean() < -12
        assert abs(np.mean(response_db + plane.equaliser_db)) < 3


def test_an_encoder_of_samples_gets_an_offset(scenes, device, tmp_path):
    g = Builder("bands")
    hertz = np.geomspace(300, 7000, 12)[:, None, None]
    kernels = np.hanning(128) * np.cos(2 * np.pi * hertz * np.arange(128) / 16_000)
    bands = g.Conv(g.Unsqueeze(g.input("audio", [1, "length"]), [1]), kernels, strides=[31])
    g.output("levels", g.Log(g.ReduceMean(g.Mul(bands, bands), axes=[2], keepdims=0)), [1, 12])
    onnx.save(g.model(), tmp_path / "own.onnx")
    (tmp_path / "own.toml").write_text('head.encoders = [{file = "own.onnx", sample_rate = 16000}]')
    before = soundscene.train(scenes, tmp_path / "before", system=tmp_path / "own.toml")
    after = soundscene.adapt(before, device, tmp_path / "after", labelled=device)
    assert distance(after, before) < 0.7 * distance(before, before)
    exported = soundscene.export(after, tmp_path / "exported", waveform=True)
    assert exported.costs.macs_per_second == soundscene.info(before, latency=False).macs_per_second
    again = soundscene.adapt(after, device, tmp_path / "again", labelled=device)
    assert distance(again, before) == pytest.approx(distance(after, before), abs=1e-3)


@pytest.mark.parametrize("few", [["forest"], ["rain"], ["street"], ["rain", "street"]])
def test_one_or_two_scenes_are_refused(few, model, device, tmp_path):
    with pytest.raises(DatasetError, match=rf"sounds like.*{few[-1]}.*Record about five minutes"):
        soundscene.adapt(model, [device / scene for scene in few], tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_two_scenes_that_pass_for_three_do_no_harm(model, device, tmp_path):
    with suppress(DatasetError):
        new = soundscene.adapt(model, [device / "forest", device / "street"], tmp_path / "new")
        assert distance(new, model) < distance(model, model)


def test_too_little_audio_is_refused_however_often_it_is_named(model, device, tmp_path):
    files = [next((device / scene).iterdir()) for scene in SCENES]
    copies = [shutil.copy(file, tmp_path / f"{n}{file.name}") for file in files for n in "abc"]
    with pytest.raises(DatasetError, match="only 12 s"):
        soundscene.adapt(model, files + copies, tmp_path / "new")


def test_labels_overrule_the_guesses(model, device, tmp_path):
    rows = [f"{file},rain" for file in sorted(device.glob("*/*"))]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows[:20]]))
    with pytest.raises(DatasetError, match="sounds like rain"):
        soundscene.adapt(model, device, tmp_path / "new", labelled=tmp_path / "labels.csv")
    with pytest.raises(UsageError, match="does not know hail"):
        soundscene.adapt(model, device, tmp_path / "new", labelled=device, relabel={"rain": "hail"})


def test_a_model_without_spectra_needs_its_data(model, adapted, device, scenes, tmp_path):
    old = model.changed(files=[{k: v for k, v in model.files[0].items() if k != "spectra"}])
    with pytest.raises(ModelError, match="--data"):
        soundscene.adapt(old, device, tmp_path / "new")
    new = soundscene.adapt(old, device, tmp_path / "new", data=scenes)
    assert new.inputs == adapted.inputs
    assert soundscene.evaluate(new, scenes).clips == 12


def test_adapting_again_replaces_the_equaliser(adapted, device, tmp_path):
    assert soundscene.adapt(adapted, device, tmp_path / "again").identity == adapted.identity


def test_an_adapted_member_is_not_reused_as_a_finished_one(pretrained, device, scenes, tmp_path):
    adapted = soundscene.adapt(pretrained, device, tmp_path / "adapted")
    again = soundscene.train(scenes, tmp_path / "again", threads=1, keep_finished=True)
    assert again.spec.members[0].origin.fingerprint == adapted.spec.members[0].origin.fingerprint
    assert again.inputs == pretrained.inputs != adapted.inputs


def test_init_learns_a_known_clip_anew_through_the_equaliser(device, tmp_path):
    first = soundscene.train(device, tmp_path / "first", system="statistics", threads=1)
    adapted = soundscene.adapt(first, device, tmp_path / "adapted", labelled=device)
    more = soundscene.train(device, tmp_path / "more", init=adapted, threads=1)
    before, after = (HeadState.of(each, each.classes).weight for each in (first, more))
    assert round(after) == 2 * round(before)


@pytest.mark.slow
def test_init_keeps_the_equaliser(adapted, pretrained, device, tmp_path):
    more = soundscene.train(device, tmp_path / "network", init=adapted, epochs=1, threads=1)
    assert more.inputs == adapted.inputs
    head = soundscene.adapt(pretrained, device, tmp_path / "head")
    plain, more = (
        soundscene.train(device, tmp_path / name, init=init, threads=1)
        for name, init in {"plain": pretrained, "more": head}.items()
    )
    assert more.inputs == head.inputs
    assert more.files[0]["weights"] != plain.files[0]["weights"]
