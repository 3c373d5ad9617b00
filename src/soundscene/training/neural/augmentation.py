"""Augmentation of a batch of log-mel planes, on the device that it lies on."""

import math

import numpy as np
import torch
from torch import Tensor

from soundscene.errors import UsageError
from soundscene.features import SHORTEST_INPUT_SECONDS
from soundscene.systems import NetworkSystem
from soundscene.training.neural.batches import to_device
from soundscene.training.own_code import import_function

BANDS, FRAMES = 2, 3  # axes
SMALLEST_VARIANCE = 1e-6


def augment(
    planes: Tensor, targets: Tensor, system: NetworkSystem, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """`planes` is (batch, planes, bands, frames); `targets` is (batch, ...) of probabilities."""
    settings, front_end = system.augmentation, system.front_end
    frames_per_second, silence = front_end.sample_rate / front_end.hop, math.log(front_end.floor)
    if reach := round(settings.roll_seconds * frames_per_second):
        planes = roll(planes, rng.integers(-reach, reach + 1, len(planes)))
    if settings.gain_db:
        gains_db = rng.uniform(-settings.gain_db, settings.gain_db, (len(planes), 1, 1, 1))
        gains, floor = to_device(10 ** (gains_db / 10), planes.device), front_end.floor
        # The floor is added after the recorder, so its gain must not move it.
        planes = ((planes.exp() - floor).clamp(min=0) * gains + floor).log()
    if settings.mask_bands:
        planes = mask(planes, BANDS, settings.mask_bands, silence, rng)
    if longest := round(settings.mask_seconds * frames_per_second):
        planes = mask(planes, FRAMES, longest, silence, rng)
    if settings.mixstyle_share and rng.random() < settings.mixstyle_share:
        shares = rng.beta(settings.mixstyle_alpha, settings.mixstyle_alpha, len(planes))
        partners = to_device(rng.permutation(len(planes)), planes.device)
        planes = freq_mixstyle(planes, partners, to_device(shares, planes.device))
    if settings.mixup_alpha:
        draws = len(planes) if settings.mixup_per_example else 1
        shares = rng.beta(settings.mixup_alpha, settings.mixup_alpha, draws)
        partners = to_device(rng.permutation(len(planes)), planes.device)
        planes, targets = mixup(planes, targets, partners, to_device(shares, planes.device))
    if settings.name:
        planes, targets = _own(settings.name, planes, targets, system, rng)
    return planes, targets


def try_own_augmentation(system: NetworkSystem, device: torch.device) -> None:
    """One that cannot work should fail before any audio is read."""
    if name := system.augmentation.name:
        planes = torch.zeros(2, *system.front_end.input.shape(SHORTEST_INPUT_SECONDS))
        targets = torch.eye(2)[:, None]
        _own(name, planes.to(device), targets.to(device), system, np.random.default_rng(0))


def roll(planes: Tensor, shifts: np.ndarray) -> Tensor:
    """Each example later by its number of frames; what leaves one end enters the other."""
    frames = planes.shape[FRAMES]
    sources = to_device((np.arange(frames) - shifts[:, None]) % frames, planes.device)
    return planes.gather(FRAMES, sources[:, None, None].expand_as(planes))


def mask(planes: Tensor, axis: int, widest: int, value: float, rng: np.random.Generator) -> Tensor:
    """One stretch of each example along `axis` becomes `value`."""
    size = planes.shape[axis]
    widths = rng.integers(0, min(widest, size) + 1, (len(planes), 1))
    offsets = np.arange(size) - rng.integers(0, size - widths + 1)
    masked = np.expand_dims((offsets >= 0) & (offsets < widths), (1, BANDS + FRAMES - axis))
    return planes.masked_fill(to_device(masked, planes.device), value)


def freq_mixstyle(planes: Tensor, partners: Tensor, shares: Tensor) -> Tensor:
    """Mix each band's mean and deviation with a partner's, as another microphone would.

    They are taken over all planes together, so that the differences between planes survive.
    """
    mean = planes.mean((1, FRAMES), keepdim=True)
    deviation = (planes.var((1, FRAMES), keepdim=True) + SMALLEST_VARIANCE).sqrt()
    new_mean, new_deviation = mixup(mean, deviation, partners, shares)
    return (planes - mean) * (new_deviation / deviation) + new_mean


def mixup(
    planes: Tensor, targets: Tensor, partners: Tensor, shares: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example is `shares` of itself and the rest of its partner (Zhang et al. 2018)."""

    def blend(x: Tensor) -> Tensor:
        return x[partners].lerp(x, shares.view(-1, *[1] * (x.dim() - 1)))

    return blend(planes), blend(targets)


def _own(
    name: str, planes: Tensor, targets: Tensor, system: NetworkSystem, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    function = import_function(name, "augmentation")
    try:
        result = function(planes, targets, rng, **system.augmentation.options)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # The user's code may raise anything.
        cause = str(error).partition("\n")[0]
        raise UsageError(
            f"The augmentation {name} fails as function(planes, targets, rng) on planes of "
            f"{' × '.join(map(str, planes.shape))}: {type(error).__name__}: {cause}"
        ) from error
    shapes = isinstance(result, tuple) and [getattr(each, "shape", None) for each in result]
    if shapes != [planes.shape, targets.shape] or not all(map(torch.is_tensor, result)):
        raise UsageError(
            f"The augmentation {name} must return (planes, targets): two tensors of the shapes "
            "that it was given."
        )
    return result
