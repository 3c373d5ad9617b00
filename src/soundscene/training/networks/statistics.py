"""Fixed statistics of one second of log-mel, which need no data to learn.

Each function takes pieces (pieces, planes, bands, frames), and works along the bands on axis 2.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Measure = Callable[[Tensor], list[Tensor]]

TEXTURE_BANDS = 64
TONE_BANDS = 32
BROAD_BANDS = 16
SUMMARY_BANDS = 8
LASTING_FRAMES = 4  # Frames this far apart share no samples.


def envelope(pieces: Tensor) -> list[Tensor]:
    """The coarse spectrum: a microphone changes it most."""
    return [merge_bands(pieces.mean(3), TEXTURE_BANDS)]


def hums(pieces: Tensor) -> list[Tensor]:
    """Where hums and resonances lie, however the bands slope. One strong hum hides no other."""
    mean, bands = pieces.mean(3), int(pieces.shape[2])
    peaks = _above_neighbours(mean, 17)
    return [
        peaks / (_neighbours(peaks * peaks, 33) + 0.005).sqrt(),
        merge_bands((3 * _above_neighbours(mean, bands // 8 + 1)).tanh(), bands // 2),
        _roughness(mean),
    ]


def tonality(pieces: Tensor) -> list[Tensor]:
    """How peaked the spectrum is: over the second, in each frame, and in frames that follow."""
    steady, peaks = _above_neighbours(pieces.mean(3), 7), _above_neighbours(pieces, 9)
    lasting = (peaks[..., LASTING_FRAMES:] * peaks[..., :-LASTING_FRAMES]).mean(3)
    return [
        (merge_bands(steady * steady, TONE_BANDS) + 1e-3).log(),
        (merge_bands((peaks * peaks).mean(3), TONE_BANDS) + 0.01).log(),
        (merge_bands(lasting, TONE_BANDS).relu() + 0.02).log(),
    ]


def texture(pieces: Tensor) -> list[Tensor]:
    """How much the bands vary, how quickly, and how far together. No fixed filter changes that."""
    moving = movement(pieces)
    return [
        merge_bands(_log_variance(moving), TEXTURE_BANDS),
        merge_bands((_change(moving).abs().mean(3) + 0.01).log(), TEXTURE_BANDS),
        _log_variance(merge_bands(moving, TEXTURE_BANDS)),
        _correlations(merge_bands(moving, BROAD_BANDS), floor=0.016),
    ]


def modulation(pieces: Tensor) -> list[Tensor]:
    """How broad bands change at each time scale, and whether they rise faster than they fall."""
    narrow = movement(merge_bands(pieces, TEXTURE_BANDS))
    middle, broad = merge_bands(narrow, TONE_BANDS), merge_bands(narrow, BROAD_BANDS)
    scales = [_log_variance(_change(broad, frames), floor=1e-3) for frames in (1, 2, 4, 8)]
    return [
        _log_variance(_change(narrow), floor=0.003),
        torch.cat(scales, dim=2),
        _skewness(middle),
        _skewness(_change(middle)),
        _correlations(_change(broad), floor=1e-3),
    ]


def spectrum(pieces: Tensor) -> list[Tensor]:
    """Each band's mean and what stands out from its neighbours, as in models of format 1."""
    mean = pieces.mean(3)
    return [mean, _above_neighbours(mean, 17), _roughness(mean)]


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
    return ((moving * moving).mean(3) + floor).log()


def _change(values: Tensor, frames: int = 1) -> Tensor:
    return values[..., frames:] - values[..., :-frames]


def _skewness(moving: Tensor) -> Tensor:
    squares = moving * moving
    variance = squares.mean(3) + 1e-3
    return (squares * moving).mean(3) / (variance * variance.sqrt())


def _correlations(moving: Tensor, floor: float) -> Tensor:
    """Of each pair of bands."""
    unit = moving / ((moving * moving).sum(3, keepdim=True) + floor).sqrt()
    pairs = unit @ unit.transpose(2, 3)
    return torch.cat([pairs[:, :, row, :row] for row in range(1, BROAD_BANDS)], dim=2)


def _roughness(mean: Tensor) -> Tensor:
    return (_above_neighbours(mean, 3).abs() + 0.1).log()


def _above_neighbours(values: Tensor, width: int) -> Tensor:
    return values - _neighbours(values, width)


def _neighbours(values: Tensor, width: int) -> Tensor:
    """The mean of the `width` bands around each."""
    if torch.onnx.is_in_onnx_export():
        if values.dim() == 4:
            return _pooled(values, width)
        return functional.avg_pool1d(values, width, 1, width // 2, count_include_pad=False)
    # PyTorch pools ten times as quickly with all else as channels that lie last in memory.
    by_band = values.movedim(2, 0).contiguous()
    means = _pooled(by_band.view(1, len(by_band), 1, -1).permute(0, 3, 1, 2), width)
    return means.permute(0, 2, 3, 1).reshape(by_band.shape).movedim(0, 2).contiguous()


def _pooled(values: Tensor, width: int) -> Tensor:
    return functional.avg_pool2d(values, (width, 1), 1, (width // 2, 0), count_include_pad=False)
