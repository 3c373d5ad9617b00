"""Test clips as other microphones, or other rooms, would have given them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from soundscene.audio import Window, find_audio, open_audio, resample, to_mono
from soundscene.datasets import Clip
from soundscene.errors import AudioError, UsageError
from soundscene.files import PathLike

LONGEST_SECONDS = 20


@dataclass(frozen=True, eq=False)
class ImpulseResponse:
    name: str
    samples: np.ndarray  # (frames,)
    sample_rate: int

    @classmethod
    def read(cls, file: PathLike) -> "ImpulseResponse":
        with open_audio(file) as recording:
            rate = recording.sample_rate
            blocks = list(recording.blocks(0, LONGEST_SECONDS * rate + 1))
            if recording.frames > LONGEST_SECONDS * rate:
                raise AudioError(
                    f"{file} lasts over {LONGEST_SECONDS} s, too long for an impulse response. "
                    "Move it out of the folder."
                )
        if not any(block.any() for block in blocks):
            raise AudioError(f"The impulse response {file} is silent. Move it out of the folder.")
        return cls(Path(file).name, to_mono(np.concatenate(blocks, axis=1))[0], rate)

    def convolve(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """(frames,) or (channels, frames), at their old length and level."""
        from scipy.signal import fftconvolve  # It is slow to import.

        response = resample(self.samples, self.sample_rate, sample_rate)
        kernel = np.array(response, ndmin=samples.ndim)
        convolved = fftconvolve(samples, kernel, axes=-1)[..., : samples.shape[-1]]
        before, after = (float(each.var(axis=-1).sum()) for each in (samples, convolved))
        return convolved * (before / after) ** 0.5 if after else convolved

    def __call__(self, window: Window) -> Window:
        if window.silent:
            return window
        return replace(window, samples=self.convolve(window.samples, window.sample_rate))


def read_impulse_responses(folder: PathLike) -> list[ImpulseResponse]:
    """Those of a folder, at any depth, or the one of a file."""
    if not os.path.exists(folder):
        raise UsageError(f"{folder} does not exist. Name a folder of impulse responses.")
    if not (files := sorted(find_audio([folder]).files, key=Path.as_posix)):
        raise UsageError(f"{folder} holds no audio files. Name a folder of impulse responses.")
    return [ImpulseResponse.read(file) for file in files]


def assign_responses(
    clips: Sequence[Clip], responses: Sequence[ImpulseResponse], seed: int
) -> dict[Clip, ImpulseResponse]:
    """Each response goes to equally many clips. Only the seed and the clips' order decide which."""
    if seed < 0:
        raise UsageError(f"The seed must be a whole number from 0 up, not {seed}.")
    numbers = np.random.default_rng(seed).permutation(len(clips)) % len(responses)
    return {clip: responses[number] for clip, number in zip(clips, numbers, strict=True)}
