"""Augmentation of a batch of log-mel planes, on the device that it lies on."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from soundscene.features import Plane
from soundscene.features.plane import band_centres_hz
from soundscene.systems import NetworkSystem
from soundscene.training.neural.batches import to_device

RIPPLES = 12
RIPPLE_DB = 6


def augment(
    planes: Tensor, targets: Tensor, system: NetworkSystem, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """`planes` is (batch, planes, bands, frames); `targets` is (batch, ...) of probabilities."""
    settings = system.augmentation
    planes = through_random_devices(planes, system, rng)
    if settings.mixup_alpha:
        draws = len(planes) if settings.mixup_per_example else 1
        shares = rng.beta(settings.mixup_alpha, settings.mixup_alpha, draws)
        partners = to_device(rng.permutation(len(planes)), planes.device)
        planes, targets = mixup(planes, targets, partners, to_device(shares, planes.device))
    return planes, targets


def through_random_devices(
    planes: Tensor, system: NetworkSystem, rng: np.random.Generator
) -> Tensor:
    """Give every example a random gain, and some of them a random frequency response."""
    settings, plane = system.augmentation, system.front_end.input.layout
    if not (settings.device_share or settings.gain_db):
        return planes
    count = len(planes)
    responses_db = _responses_db(count, plane, rng) * (
        rng.random((count, 1)) < settings.device_share
    )
    responses_db += rng.uniform(-settings.gain_db, settings.gain_db, (count, 1))
    gains = to_device(10 ** (responses_db[:, None, :, None] / 10), planes.device)
    # The floor is added after the microphone, so the response must not move it.
    return ((planes.exp() - plane.floor).clamp(min=0) * gains + plane.floor).log()


def _responses_db(count: int, plane: Plane, rng: np.random.Generator) -> NDArray[np.float64]:
    """(count, bands): smooth ripples, mostly with a high-pass and sometimes with a low-pass."""

    def uniform(low: float, high: float) -> NDArray[np.float64]:
        return rng.uniform(low, high, (count, 1))

    centres_hz, ripples = _shapes(plane)
    ripple = rng.standard_normal((count, len(ripples))) @ ripples * uniform(0, RIPPLE_DB)
    high_pass = -10 * np.log10(1 + (uniform(0, 400) / centres_hz) ** uniform(2, 6))
    low_pass = -10 * np.log10(1 + (centres_hz / uniform(3_000, 9_000)) ** uniform(4, 16))
    return ripple + high_pass * (uniform(0, 1) < 0.7) + low_pass * (uniform(0, 1) < 0.3)


@cache
def _shapes(plane: Plane) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The bands' centres, and cosines along them whose random sum has a deviation of one."""
    orders = np.arange(1, RIPPLES + 1)[:, None]
    ripples = np.cos(np.pi * orders * (np.arange(plane.bands) + 0.5) / plane.bands) / orders**0.5
    return band_centres_hz(plane), ripples / np.sqrt(np.square(ripples).sum(axis=0).mean())


def mixup(
    planes: Tensor, targets: Tensor, partners: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example is `shares` of itself and the rest of its partner (Zhang et al. 2018)."""

    def blend(x: Tensor) -> Tensor:
        return torch.lerp(x[partners], x, shares.view(-1, *[1] * (x.dim() - 1)))

    return blend(planes), blend(targets)
