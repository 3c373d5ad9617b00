"""What a researcher writes today: librosa, and the same networks in eager float32 PyTorch.

As a script, it is the whole process for one clip: python benchmarks/baseline.py MODEL CLIP
"""

import json
import sys
from functools import cache
from pathlib import Path

import librosa
import numpy as np
import torch
from safetensors.torch import load_file

from soundscene.systems import NetworkSystem
from soundscene.training.networks import build_network


def features(path, systems: list[NetworkSystem]) -> list[np.ndarray]:
    """Each system's network input. What several systems share is computed once."""

    @cache
    def samples(rate, peak):
        loaded = np.atleast_2d(librosa.load(path, sr=rate, mono=False)[0])
        return loaded / np.abs(loaded).max() if peak else loaded

    @cache
    def planes(front_end, deltas):
        loaded = samples(front_end.sample_rate, front_end.gain == "peak")
        left, right = loaded[0], loaded[-1]
        views = {
            "left": left,
            "right": right,
            "mid": (left + right) / 2,
            "side": (left - right) / 2,
        }
        signals = np.stack([views.get(view, views["mid"]) for view in front_end.views])
        magnitude = np.abs(librosa.stft(signals, n_fft=front_end.n_fft, hop_length=front_end.hop))

        def log_mel(spectrum):
            mel = librosa.feature.melspectrogram(
                S=spectrum**2,
                sr=front_end.sample_rate,
                n_mels=front_end.bands,
                fmin=front_end.min_hz,
                fmax=front_end.max_hz,
                htk=front_end.mel_scale == "htk",
            )
            return np.log(mel + front_end.floor)

        stack = [log_mel(magnitude)] if "full" in front_end.parts else []
        for _ in range(2 * deltas):
            stack.append(librosa.feature.delta(stack[-1]))
        if "harmonic" in front_end.parts:
            stack += [log_mel(np.stack(librosa.decompose.hpss(each))) for each in magnitude]
        return np.concatenate(stack)

    return [planes(system.front_end, system.network.deltas) for system in systems]


def plain_network(system: NetworkSystem, classes: int, weights: Path | None = None):
    """The layers after the deltas, in PyTorch's default memory format; and the standardisation."""
    network = build_network(system, classes)
    if weights:
        stored = load_file(weights)
        network.load_state_dict({name: stored[name] for name in network.state_dict()})
    return torch.nn.Sequential(network.standardise or torch.nn.Identity(), network.body)


class Predictor:
    """Gives the fused scores, before calibration."""

    def __init__(self, folder: Path):
        self.spec = json.loads((folder / "model.json").read_text())
        members, classes = self.spec["members"], len(self.spec["classes"])
        self.systems = [NetworkSystem(name=m["name"], **m["origin"]["system"]) for m in members]
        self.networks = [
            plain_network(system, classes, folder / member["files"]["weights"]["name"]).eval()
            for system, member in zip(self.systems, members, strict=True)
        ]
        self.weights = torch.tensor([member["weight"] for member in members])[:, None]

    @torch.inference_mode()
    def __call__(self, path) -> np.ndarray:
        inputs = [torch.from_numpy(x)[None] for x in features(path, self.systems)]
        logits = torch.cat([logits_of(n(x)) for n, x in zip(self.networks, inputs, strict=True)])
        if self.spec["fusion"] == "geometric":
            fused = (self.weights * logits.log_softmax(1)).sum(0)
        else:
            fused = (self.weights * logits.softmax(1)).sum(0).log()
        return fused.softmax(0).numpy()


def logits_of(outputs):
    return outputs[0] if isinstance(outputs, tuple) else outputs


if __name__ == "__main__":
    print(Predictor(Path(sys.argv[1]))(sys.argv[2]))
