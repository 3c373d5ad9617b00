from collections import Counter

import numpy as np
import pytest
import soundfile

import soundscene
from soundscene.evaluation.impulse_responses import ImpulseResponse, read_impulse_responses


@pytest.fixture
def responses(tmp_path, scenes):
    rate = soundfile.info(scenes / "audio" / "rain-0-0.wav").samplerate
    for name, taps in {"dull": np.hanning(40) / 2, "thin": [0.5, -0.5], "same": [0.25]}.items():
        soundfile.write(tmp_path / f"{name}.wav", taps, rate, "FLOAT")
    return tmp_path


def test_scores_are_those_of_the_convolved_clip(model, scenes, responses):
    for outcome in soundscene.evaluate(model, scenes, impulse_responses=responses).outcomes:
        samples, rate = soundfile.read(outcome.clip.path)
        taps = soundfile.read(responses / outcome.impulse_response.name)[0]
        convolved = np.array([np.convolve(channel, taps)[: len(samples)] for channel in samples.T])
        said = model.predict(convolved * samples.std() / convolved.std(), sample_rate=rate)
        assert outcome.scores == pytest.approx(said.scores, abs=2e-3)


def test_the_seed_deals_them_evenly(model, scenes, responses):
    clips = soundscene.load_dataset(scenes).clips
    test = soundscene.datasets.Manifest.of([c for c in clips if c.split == "test"], "test")

    def dealt(seed):
        found = soundscene.evaluate(model, test, impulse_responses=responses, seed=seed)
        return [row["impulse_response"] for row in found.to_rows()]

    assert (first := dealt(0)) == dealt(0) != dealt(1)
    assert Counter(first) == {"dull.wav": 4, "thin.wav": 4, "same.wav": 4}


def test_a_response_is_resampled_to_the_clip():
    click, echo = np.zeros(4800), np.zeros(400)
    click[0] = echo[160] = 1  # 10 ms at 16 kHz
    assert ImpulseResponse("echo", echo, 16_000).convolve(click, 48_000).argmax() == 480


def test_a_copy_of_a_training_clip_is_left_out_all_the_same(model, scenes, responses):
    (copies := responses / "copies" / "rain").mkdir(parents=True)
    samples, rate = soundfile.read(scenes / "audio" / "rain-2-0.wav", dtype="int16")
    soundfile.write(copies / "copy.flac", samples, rate)
    with pytest.raises(soundscene.DatasetError, match="all 1 clips"):
        soundscene.evaluate(model, copies.parent, impulse_responses=responses / "dull.wav")


def test_what_is_no_impulse_response_is_named(tmp_path):
    for folder, cause in (tmp_path / "gone", "does not exist"), (tmp_path, "no audio files"):
        with pytest.raises(soundscene.UsageError, match=cause):
            read_impulse_responses(folder)
    for samples, cause in (np.zeros(99), "is silent"), (np.full(21 * 8000, 0.1), "too long"):
        soundfile.write(tmp_path / "bad.wav", samples, 8000)
        with pytest.raises(soundscene.AudioError, match=rf"bad\.wav.*{cause}"):
            read_impulse_responses(tmp_path)
