"""Augmentation of a batch of log-mel planes, on the device that it lies on."""

import numpy as np
from torch import Tensor

from soundscene.systems import NetworkSystem
from soundscene.training.neural.batches import to_device


def augment(
    planes: Tensor, targets: Tensor, system: NetworkSystem, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """`planes` is (batch, planes, bands, frames); `targets` is (batch, ...) of probabilities."""
    settings = system.augmentation
    if settings.gain_db:
        gains_db = rng.uniform(-settings.gain_db, settings.gain_db, (len(planes), 1, 1, 1))
        gains, floor = to_device(10 ** (gains_db / 10), planes.device), system.front_end.floor
        # The floor is added after the recorder, so its gain must not move it.
        planes = ((planes.exp() - floor).clamp(min=0) * gains + floor).log()
    if settings.mixup_alpha:
        draws = len(planes) if settings.mixup_per_example else 1
        shares = rng.beta(settings.mixup_alpha, settings.mixup_alpha, draws)
        partners = to_device(rng.permutation(len(planes)), planes.device)
        planes, targets = mixup(planes, targets, partners, to_device(shares, planes.device))
    return planes, targets


def mixup(
    planes: Tensor, targets: Tensor, partners: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example is `shares` of itself and the rest of its partner (Zhang et al. 2018)."""

    def blend(x: Tensor) -> Tensor:
        return x[partners].lerp(x, shares.view(-1, *[1] * (x.dim() - 1)))

    return blend(planes), blend(targets)
