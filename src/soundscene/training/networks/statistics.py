"""Fixed statistics of one second of log-mel, which need no data to learn.

Each function takes pieces (pieces, planes, bands, frames), and works along the bands on axis 2.
"""

import torch
from torch import Tensor
from torch.nn import functional

TEXTURE_BANDS = 64
BROAD_BANDS = 16
SUMMARY_BANDS = 8


def spectrum(pieces: Tensor) -> list[Tensor]:
    """The mean of each band."""
    return [pieces.mean(3)]


def fine_structure(pieces: Tensor) -> list[Tensor]:
    """Hums and resonances: what stands out from the neighbouring bands, however they slope."""
    mean = pieces.mean(3)
    return [_above_neighbours(mean, 17), (_above_neighbours(mean, 3).abs() + 0.1).log()]


def texture(pieces: Tensor) -> list[Tensor]:
    """How much the bands vary, how quickly, and how far together. No fixed filter changes that."""
    moving = movement(pieces)
    change = moving[..., 1:] - moving[..., :-1]
    broad = merge_bands(moving, BROAD_BANDS)
    unit = broad / (broad.square().sum(3, keepdim=True) + 0.016).sqrt()
    correlations = unit @ unit.transpose(2, 3)
    return [
        merge_bands(_log_variance(moving), TEXTURE_BANDS),
        merge_bands((change.abs().mean(3) + 0.01).log(), TEXTURE_BANDS),
        _log_variance(merge_bands(moving, TEXTURE_BANDS)),
        *(correlations[:, :, row, :row] for row in range(1, BROAD_BANDS)),
    ]


def summary(pieces: Tensor) -> Tensor:
    """32 numbers a plane that describe any sound at any gain, whether or not it is a scene."""
    mean, moving = pieces.mean(3), movement(pieces)
    shape = merge_bands(mean, SUMMARY_BANDS)
    parts = [
        shape - shape.mean(2, keepdim=True),
        _log_variance(merge_bands(moving, SUMMARY_BANDS), floor=1e-4),
        merge_bands(_log_variance(moving), SUMMARY_BANDS),
        (merge_bands(_above_neighbours(mean, 11).abs(), SUMMARY_BANDS) + 0.01).log(),
    ]
    return torch.cat(parts, dim=2).flatten(1)


def movement(pieces: Tensor) -> Tensor:
    return pieces - pieces.mean(3, keepdim=True)


def merge_bands(values: Tensor, bands: int) -> Tensor:
    """Average neighbours, down to `bands`."""
    _, planes, before, *frames = map(int, values.shape)  # Plain numbers keep the export simple.
    return values.reshape(-1, planes, bands, before // bands, *frames).mean(3)


def _log_variance(moving: Tensor, floor: float = 0.01) -> Tensor:
    return (moving.square().mean(3) + floor).log()


def _above_neighbours(mean: Tensor, width: int) -> Tensor:
    return mean - functional.avg_pool1d(mean, width, 1, width // 2, count_include_pad=False)
