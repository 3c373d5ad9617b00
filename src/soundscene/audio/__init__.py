"""From files and arrays to windows of float32 samples. `docs/audio.md` gives the rules."""

from soundscene.audio.channels import Channel, mono_weights, to_mono
from soundscene.audio.finding import Found, find_audio, is_audio_name, passed_over_text
from soundscene.audio.identity import file_digest
from soundscene.audio.recording import (
    AudioInfo,
    Recording,
    Source,
    is_source,
    open_audio,
    path_of,
    pick_channels,
    probe,
    read_metadata,
)
from soundscene.audio.samples import as_samples, resample
from soundscene.audio.stretches import Scan, Stretch, Stretcher, map_recordings
from soundscene.audio.wav import write_wav
from soundscene.audio.windows import MIN_SECONDS, Window, WindowCutter, cut_windows, first_window

__all__ = [
    "MIN_SECONDS",
    "AudioInfo",
    "Channel",
    "Found",
    "Recording",
    "Scan",
    "Source",
    "Stretch",
    "Stretcher",
    "Window",
    "WindowCutter",
    "as_samples",
    "cut_windows",
    "file_digest",
    "find_audio",
    "first_window",
    "is_audio_name",
    "is_source",
    "map_recordings",
    "mono_weights",
    "open_audio",
    "passed_over_text",
    "path_of",
    "pick_channels",
    "probe",
    "read_metadata",
    "resample",
    "to_mono",
    "write_wav",
]
