"""The one front end: from a window of audio to log-mel planes."""

from soundscene.features.front_end import hpss_log_mel, log_mel, make_planes
from soundscene.features.plane import Plane, mel_filterbank, stft_window

__all__ = ["Plane", "hpss_log_mel", "log_mel", "make_planes", "mel_filterbank", "stft_window"]
