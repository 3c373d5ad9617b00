"""From files and arrays to windows of float32 samples. `docs/audio.md` gives the rules."""

from soundscene.audio.channels import mono_weights, to_mono
from soundscene.audio.finding import Found, find_audio, is_audio_name
from soundscene.audio.identity import file_digest
from soundscene.audio.recording import AudioInfo, Recording, Source, open_audio, probe
from soundscene.audio.samples import as_samples, resample
from soundscene.audio.wav import write_wav
from soundscene.audio.windows import MIN_SECONDS, Window, WindowCutter, cut_windows

__all__ = [
    "MIN_SECONDS",
    "AudioInfo",
    "Found",
    "Recording",
    "Source",
    "Window",
    "WindowCutter",
    "as_samples",
    "cut_windows",
    "file_digest",
    "find_audio",
    "is_audio_name",
    "mono_weights",
    "open_audio",
    "probe",
    "resample",
    "to_mono",
    "write_wav",
]
