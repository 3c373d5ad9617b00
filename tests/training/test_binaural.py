"""A binaural view hears cues that the mono mix has lost."""

import numpy as np
import pytest

import soundscene
from soundscene.audio import write_wav

RATE = 48_000


def loud_ear(kind, rng):
    """The classes differ in which ear is louder; their sum is alike."""
    noise = rng.standard_normal(RATE)
    return np.outer([0.8, 0.2] if kind else [0.2, 0.8], noise)


def width(kind, rng):
    """The classes differ in how much the ears differ; the sum is the same noise for both."""
    mid, side = rng.standard_normal((2, RATE)) * [[0.5], [0.4 if kind else 0.02]]
    return np.stack([mid + side, mid - side])


def write(folder, cue, clips, seed):
    rng = np.random.default_rng(seed)
    for kind in (0, 1):
        (folder / f"class{kind}").mkdir(parents=True)
        for number in range(clips):
            samples = (0.1 * cue(kind, rng)).astype(np.float32)
            write_wav(folder / f"class{kind}" / f"{number}.wav", samples, RATE)
    return folder


@pytest.mark.parametrize(("view", "cue"), [("lr", loud_ear), ("ms", width)])
@pytest.mark.slow
def test_a_binaural_system_beats_mono_on_its_cue(view, cue, tmp_path):
    data, test = write(tmp_path / "data", cue, 10, 0), write(tmp_path / "test", cue, 20, 1)
    # Without the peak gain, which would carry a trace of both channels into the mix.
    settings = {"batch_size": 4, "gain": "none"}
    accuracy = {}
    for name in ("mono", view):
        model = soundscene.train(
            data,
            tmp_path / name,
            system=f"mars-type2-{name}",
            epochs=6,
            settings=settings,
            threads=1,
        )
        accuracy[name] = soundscene.evaluate(model, test).accuracy
    assert accuracy[view] >= 0.95
    assert accuracy["mono"] <= 0.72

    with pytest.raises(soundscene.AudioError, match="has 1 channel"):
        model.predict(cue(0, np.random.default_rng(2))[0], sample_rate=RATE)
