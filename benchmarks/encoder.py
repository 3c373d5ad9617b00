"""From a file to the encoder's scores on one thread: python benchmarks/encoder.py DATA

The baseline is librosa's loader, with the front end and the network in eager PyTorch.
"""

import sys
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import soundfile
import torch
from threadpoolctl import threadpool_limits
from timing import side_by_side, table_row
from torch.nn import functional as f

import soundscene
from soundscene.audio import first_window
from soundscene.encoders.efficientat import EXCITED_BLOCKS, FIRST_HARD_SWISH, MEL, STRIDED_BLOCKS
from soundscene.features.plane import mel_filterbank

FILTERBANK = torch.tensor(mel_filterbank(MEL))
WINDOW = torch.hann_window(800, periodic=False)


@torch.inference_mode()
def plain_tags(weights, path):
    def conv(x, key, stride=1, depthwise=False):
        kernels = weights[f"{key}.0.weight"]
        groups = len(kernels) if depthwise else 1
        x = f.conv2d(x, kernels, None, stride, kernels.shape[3] // 2, groups=groups)
        parts = (weights[f"{key}.1.{n}"] for n in ("running_mean", "running_var", "weight", "bias"))
        return f.batch_norm(x, *parts, eps=1e-3)

    def dense(x, key):
        return f.linear(x, weights[f"{key}.weight"], weights[f"{key}.bias"])

    samples = torch.from_numpy(librosa.load(path, sr=32_000)[0])
    samples *= 10 ** (-26 / 20) / samples.std()
    spectrum = torch.stft(
        samples[1:] - 0.97 * samples[:-1], 1024, 320, 800, WINDOW, return_complex=True
    )
    mel = FILTERBANK @ (spectrum.real**2 + spectrum.imag**2)
    x = f.hardswish(conv((((mel + 1e-5).log() + 4.5) / 5)[None, None], "features.0", 2), True)
    for number in range(1, 16):
        keys = (f"features.{number}.block.{step}" for step in range(4))
        activation = f.relu if number < FIRST_HARD_SWISH else f.hardswish
        y = activation(conv(x, next(keys)), True) if number > 1 else x
        y = activation(conv(y, next(keys), 1 + (number in STRIDED_BLOCKS), True), True)
        if number in EXCITED_BLOCKS:
            key = f"{next(keys)}.conc_se_layers.0"
            squeezed = dense(y.mean((2, 3)), f"{key}.fc1").relu()
            y = y * dense(squeezed, f"{key}.fc2").sigmoid()[..., None, None]
        y = conv(y, next(keys))
        x = x + y if x.shape == y.shape else y
    x = f.hardswish(conv(x, "features.16")).mean((2, 3))
    return dense(f.hardswish(dense(x, "classifier.2")), "classifier.5").sigmoid()[0].numpy()


def main():
    data, model = Path(sys.argv[1]), soundscene.load("everyday", threads=1)
    weights = torch.load(data / "encoder" / "mn04_as_mAP_432.pt", weights_only=True)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        clips = [Path(folder, f"{number}.wav") for number in range(20)]
        for clip, source in zip(clips, sorted(data.glob("scenes/audio/*.flac")), strict=False):
            soundfile.write(clip, *soundfile.read(source))
        # Their levels are set in different ways, so the two agree only roughly.
        ours = model.score_window(first_window(clips[0], 10)).outputs.tags
        assert np.corrcoef(ours, plain_tags(weights, clips[0]))[0, 1] > 0.9
        contenders = {
            "baseline": lambda: [plain_tags(weights, clip) for clip in clips],
            "soundscene": lambda: [model.predict(clip) for clip in clips],
        }
        print(
            table_row(
                "20 WAV files of 10 s", *side_by_side(contenders, clock=time.process_time).values()
            )
        )


if __name__ == "__main__":
    main()
