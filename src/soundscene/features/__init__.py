"""The one front end: from a window of audio to log-mel planes, and to a network's inputs."""

from soundscene.features.front_end import hpss_log_mel, log_mel, make_planes
from soundscene.features.inputs import (
    SHORTEST_INPUT_SECONDS,
    Input,
    Planes,
    Samples,
    Variant,
    make_inputs,
)
from soundscene.features.overlap import Overlap
from soundscene.features.plane import Plane, mel_filterbank, stft_window

__all__ = [
    "SHORTEST_INPUT_SECONDS",
    "Input",
    "Overlap",
    "Plane",
    "Planes",
    "Samples",
    "Variant",
    "hpss_log_mel",
    "log_mel",
    "make_inputs",
    "make_planes",
    "mel_filterbank",
    "stft_window",
]
