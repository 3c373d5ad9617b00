"""The windows that an export is tried on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from soundscene.audio import Window, cut_windows, open_audio
from soundscene.datasets import Clip
from soundscene.errors import AudioError, DatasetError
from soundscene.examples import evenly
from soundscene.model import Model

GENERATED_LEVELS_DB = (-20, -30, -40, -50, -60, -25, -35, -45)


class Intake(NamedTuple):
    sample_rate: int
    channels: int  # that the model needs; with 1, it mixes a second one in


def intake(model: Model) -> Intake:
    return Intake(max(i.sample_rate for i in model.inputs), max(i.channels for i in model.inputs))


def spread(clips: Sequence[Clip], most: int) -> list[Clip]:
    """At most `most` clips, taken evenly through the classes."""
    return evenly(sorted(clips, key=lambda clip: clip.label), most)


def first_windows(clips: Sequence[Clip], seconds: float) -> Iterator[Window]:
    """Of each clip that can be read and has sound, the first such window."""
    cause, found = "They are silent.", False
    for clip in clips:
        try:
            with open_audio(clip.path) as recording:
                windows = cut_windows(recording, seconds, start=clip.start, end=clip.end)
                window = next((each for each in windows if not each.silent), None)
        except AudioError as error:
            cause = str(error)
            continue
        if window:
            found = True
            yield window
    if not found:
        raise DatasetError(f"None of the {len(clips)} clips tried can be used. {cause}")


def generated_windows(model: Model) -> Iterator[Window]:
    """Swelling noise of several colours and levels, with a tone, in the steps of 16-bit audio."""
    (sample_rate, channels), seconds = intake(model), model.window_seconds
    random = np.random.default_rng(0)
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    for level_db in GENERATED_LEVELS_DB:
        spectrum = np.fft.rfft(random.standard_normal((channels, len(times))))
        hertz = np.fft.rfftfreq(len(times), 1 / sample_rate)
        noise = np.fft.irfft(spectrum / (hertz + 50) ** random.uniform(0, 1.2), len(times))
        swell = 1 + 0.6 * np.sin(2 * np.pi * random.uniform(0.3, 4) * times)
        tone = 0.2 * np.sin(2 * np.pi * random.uniform(100, 3000) * times)
        sound = (swell * noise / noise.std() + tone) * 10 ** (level_db / 20)
        yield Window(np.rint(sound * 32768).astype(np.float32) / 32768, sample_rate, 0.0, seconds)
