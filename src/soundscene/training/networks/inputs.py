"""The first layers of a network: standardisation and deltas."""

import torch
from torch import Tensor, nn
from torch.nn import functional

DELTA_WIDTH = 9
SMALLEST_DEVIATION = 1e-2  # a band that never changes must not be divided by zero


class Standardise(nn.Module):
    """Remove the training set's mean and deviation of each plane and band."""

    mean: Tensor
    scale: Tensor

    def __init__(self, planes: int, bands: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(planes, bands, 1))
        self.register_buffer("scale", torch.ones(planes, bands, 1))

    def set(self, mean: Tensor, deviation: Tensor) -> None:
        self.mean.copy_(mean[..., None])
        self.scale.copy_(1 / deviation.clamp(min=SMALLEST_DEVIATION)[..., None])

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) * self.scale


class Deltas(nn.Module):
    """Follow the first `planes` planes with their deltas, and the deltas of those."""

    def __init__(self, planes: int) -> None:
        super().__init__()
        self.planes = planes

    def forward(self, x: Tensor) -> Tensor:
        whole, parts = x[:, : self.planes], x[:, self.planes :]
        first = delta(whole)
        return torch.cat([whole, first, delta(first), parts], dim=1)


def delta(x: Tensor) -> Tensor:
    """The slope of a line fitted to nine frames, as `librosa.feature.delta` gives it.

    At the edges librosa fits one line to the outermost nine frames, so its slope repeats there.
    """
    reach = DELTA_WIDTH // 2

    def shifted(frames: int) -> Tensor:
        return x[..., reach + frames : frames - reach or None]

    steps = range(1, reach + 1)
    norm = 2 * sum(step**2 for step in steps)
    first, *others = ((shifted(step) - shifted(-step)) * (step / norm) for step in steps)
    return functional.pad(sum(others, first), (reach, reach, 0, 0), mode="replicate")
