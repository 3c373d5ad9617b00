"""Tell the scene of a WAV file with only onnxruntime and NumPy.

soundscene export model/ --out shipped/ --waveform
python predict_with_numpy.py shipped/waveform.onnx walk.wav
"""

import json
import sys
import wave

import numpy as np
import onnxruntime


def read_wav(path: str) -> tuple[np.ndarray, int]:
    """float32 (channels, frames) from 16, 24 or 32-bit PCM, and the sample rate."""
    with wave.open(path) as file:
        width, channels, rate = file.getsampwidth(), file.getnchannels(), file.getframerate()
        raw = np.frombuffer(file.readframes(file.getnframes()), np.uint8).reshape(-1, width)
    if width == 1 or not len(raw):
        raise wave.Error("it is 8-bit or empty")
    as_32_bits = np.pad(raw, [(0, 0), (4 - width, 0)]).view("<i4")
    return (as_32_bits.reshape(-1, channels).T / 2**31).astype(np.float32), rate


def resample(samples: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """Close to soundscene's own, which is soxr: record at the model's rate for equal scores."""
    if from_rate == to_rate:
        return samples
    frames = samples.shape[1]
    # A second of silence or more keeps the end from wrapping round to the start.
    seconds = frames // from_rate + 2
    spectrum = np.fft.rfft(samples, seconds * from_rate, norm="forward")
    resampled = np.fft.irfft(spectrum, seconds * to_rate, norm="forward")
    return resampled[:, : round(frames * to_rate / from_rate)].astype(np.float32)


def main(model: str, recording: str) -> None:
    session = onnxruntime.InferenceSession(model)
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    try:
        samples, rate = read_wav(recording)
    except (OSError, EOFError, wave.Error) as error:
        sys.exit(f"Cannot read {recording}: {error}. Use 16, 24 or 32-bit PCM WAV.")
    if len(samples) < about["channels"]:
        sys.exit(f"{recording} has 1 channel, but this model compares left and right.")

    length, frames = round(about["window_seconds"] * rate), samples.shape[1]
    for first in range(0, frames, length):
        start = max(min(first, frames - length), 0)  # The last window ends with the recording.
        window = resample(samples[:, start : start + length], rate, about["sample_rate"])
        scores, number = session.run(["scores", "status"], {"samples": window})
        status = about["statuses"][number]
        result = {
            "start": start / rate,
            "label": None if status == "silent" else about["classes"][scores.argmax()],
            "status": status,
            "scores": dict(zip(about["classes"], scores.tolist(), strict=True)),
        }
        print(json.dumps(result))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
