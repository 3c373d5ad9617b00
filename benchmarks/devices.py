"""Made-up recording devices, and sounds that belong to no scene.

A device takes mono samples and writes the file that it would have recorded. Devices work on
waveforms and share no code with the training augmentation, so a model cannot pass by having seen
the same arithmetic.
"""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import ndimage, signal
from scipy.io import wavfile

Samples = NDArray[np.floating]

LOSSY_BITS_PER_SECOND = 96_000
LOSSY_FORMATS = ((".m4a", "aac"), (".mp3", "libmp3lame"))
VOICES = ("en-us", "en-gb", "en-us+f3", "en-gb+f2", "en-us+m3", "en-gb-scotland")
SENTENCES = (
    "The next meeting has been moved to a quarter past three on Thursday.",
    "Please leave your name and number, and we will call you back.",
    "Tomorrow will be cloudy, with showers spreading from the west.",
    "She put the yellow jug on the shelf beside the window.",
    "Turn left in two hundred metres, then take the second exit.",
    "Nobody knew why the old clock had stopped at noon.",
    "Mix the flour and the butter, and bake for twenty minutes.",
    "Your parcel is on its way and should arrive this evening.",
)


def phone(samples: Samples, sample_rate: int, rng: np.random.Generator, path_stem: Path) -> Path:
    """A different phone on every call.

    Gain from −6 to +18 dB, a high-pass up to 250 Hz and three resonances of ±6 dB, saved as
    96 kb/s AAC or MP3 or as 16 kHz WAV.
    """
    high_pass = signal.butter(2, rng.uniform(50, 250), "highpass", fs=sample_rate, output="sos")
    resonances = [
        _resonance(
            centre_hz=_log_uniform(rng, 200, min(7_000, 0.45 * sample_rate)),
            gain_db=rng.uniform(-6, 6),
            quality=rng.uniform(0.7, 3),
            sample_rate=sample_rate,
        )
        for _ in range(3)
    ]
    heard = signal.sosfilt(np.vstack([high_pass, *resonances]), samples)
    heard *= _amplitude(rng.uniform(-6, 18))
    if rng.random() < 1 / 3:
        return write_wav(soxr.resample(heard, sample_rate, 16_000), 16_000, path_stem)
    return lossy(heard, sample_rate, rng, path_stem)


def wearable(samples: Samples, sample_rate: int, rng: np.random.Generator, path_stem: Path) -> Path:
    """A second device, with faults that the phone lacks. No recipe may be chosen on it.

    Echoes from its case, a band from 120 Hz to 6 kHz, a slow automatic gain, its own hiss at
    −75 dBFS, and 32 kb/s Opus.
    """
    rate = 48_000
    echoes = np.zeros(rate // 250)
    echoes[0] = 1
    echoes[rng.integers(4, len(echoes), 3)] = rng.uniform(-0.35, 0.35, 3)
    heard = signal.fftconvolve(soxr.resample(samples, sample_rate, rate), echoes)
    heard = signal.sosfilt(signal.butter(2, (120, 6_000), "bandpass", fs=rate, output="sos"), heard)
    power = ndimage.uniform_filter1d(heard**2, 2 * rate, mode="reflect")
    # Halfway, in decibels, towards −25 dBFS.
    heard *= np.sqrt(_amplitude(-25) / np.sqrt(power + 1e-10))
    heard += _amplitude(-75) * rng.standard_normal(len(heard))
    return _encode(heard, rate, Path(f"{path_stem}.opus"), "libopus", 32_000)


def gain(samples: Samples, sample_rate: int, rng: np.random.Generator, path_stem: Path) -> Path:
    """The same microphone, 12 dB louder or quieter, saved as 16-bit WAV."""
    return write_wav(samples * _amplitude(rng.choice([-12, 12])), sample_rate, path_stem)


def lossy(samples: Samples, sample_rate: int, rng: np.random.Generator, path_stem: Path) -> Path:
    """The same microphone, saved as 96 kb/s AAC or MP3."""
    suffix, codec = LOSSY_FORMATS[rng.integers(len(LOSSY_FORMATS))]
    return _encode(samples, sample_rate, Path(f"{path_stem}{suffix}"), codec, LOSSY_BITS_PER_SECOND)


def _encode(samples: Samples, sample_rate: int, path: Path, codec: str, bit_rate: int) -> Path:
    clipped = np.clip(samples, -1, 1).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(clipped[None], format="fltp", layout="mono")
    frame.sample_rate = sample_rate
    frame.pts = 0
    with path.open("wb") as file, av.open(file, "w") as container:
        stream = container.add_stream(codec, rate=sample_rate, layout="mono")
        stream.bit_rate = bit_rate
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_wav(samples: Samples, sample_rate: int, path_stem: Path) -> Path:
    """Write 16-bit WAV, clipping at full scale as a recorder would."""
    path = Path(f"{path_stem}.wav")
    steps = np.clip(np.round(samples * 32_768), -32_768, 32_767)
    wavfile.write(path, sample_rate, steps.astype(np.int16))
    return path


def tone(seconds: float, sample_rate: int, rng: np.random.Generator, *, level_db: float) -> Samples:
    """A steady sine between 100 Hz and 6 kHz. `level_db` is its RMS level in dBFS."""
    frequency_hz = _log_uniform(rng, 100, min(6_000, 0.45 * sample_rate))
    times = np.arange(round(seconds * sample_rate)) / sample_rate
    return _at_level(np.sin(2 * np.pi * frequency_hz * times), level_db)


def white_noise(
    seconds: float, sample_rate: int, rng: np.random.Generator, *, level_db: float
) -> Samples:
    """Gaussian noise with a flat spectrum."""
    return _at_level(rng.standard_normal(round(seconds * sample_rate)), level_db)


def synthetic_speech(
    seconds: float, sample_rate: int, rng: np.random.Generator, *, level_db: float
) -> Samples:
    """Sentences read by the `espeak-ng` program, with a random voice, speed and pitch."""
    text = " ".join(rng.permutation(SENTENCES))
    voice = ["-v", str(rng.choice(VOICES))]
    manner = ["-s", str(rng.integers(130, 200)), "-p", str(rng.integers(30, 70))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "speech.wav"
        subprocess.run(["espeak-ng", *voice, *manner, "-w", str(path), text], check=True)
        spoken_rate, spoken = wavfile.read(path)
    speech = soxr.resample(spoken.astype(np.float32), spoken_rate, sample_rate)
    return _at_level(np.resize(speech, round(seconds * sample_rate)), level_db)


def _resonance(*, centre_hz: float, gain_db: float, quality: float, sample_rate: int) -> Samples:
    """A peaking filter, as one second-order section."""
    height = _amplitude(gain_db / 2)
    angle = 2 * np.pi * centre_hz / sample_rate
    width = np.sin(angle) / (2 * quality)
    numerator = [1 + width * height, -2 * np.cos(angle), 1 - width * height]
    denominator = [1 + width / height, -2 * np.cos(angle), 1 - width / height]
    return np.array(numerator + denominator) / denominator[0]


def _at_level(samples: Samples, level_db: float) -> Samples:
    return (samples * _amplitude(level_db) / np.sqrt(np.mean(samples**2))).astype(np.float32)


def _amplitude(gain_db: float) -> float:
    return float(10 ** (gain_db / 20))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
