"""Which crops of which examples make up an epoch."""

import math

import numpy as np

from soundscene.features import SHORTEST_INPUT_SECONDS
from soundscene.systems import NetworkSystem
from soundscene.training.neural.batches import Batches, Ints, Request

MOST_UNLABELLED = 0.5  # of the crops


def crop_frames(system: NetworkSystem, window_seconds: float) -> int:
    settings, plane = system.augmentation, system.front_end.input.layout
    if settings.crop_seconds:
        frames = plane.frames(min(settings.crop_seconds, window_seconds))
    else:
        frames = round(settings.crop_share * plane.frames(window_seconds))
    return max(frames, plane.frames(SHORTEST_INPUT_SECONDS))


def epoch_requests(
    system: NetworkSystem,
    batches: Batches,
    window_seconds: float,
    rng: np.random.Generator,
    *,
    rank: int = 0,
    ranks: int = 1,
) -> list[Request]:
    """One pass: as many crops of each example as fit into a window, in random order.

    Every process draws the same epoch, and takes its own part of each batch.
    """
    frames = crop_frames(system, window_seconds)
    count = len(batches) * max(
        1, round(system.front_end.input.layout.frames(window_seconds) / frames)
    )
    # BatchNorm needs two examples in every process.
    each = max(2, math.ceil(min(system.training.batch_size, count) / ranks))
    shape = (math.ceil(count / (each * ranks)), ranks, each)

    known = batches.labels >= 0
    labels = batches.labels if system.training.balance_classes else np.zeros(len(batches))
    groups = [np.flatnonzero(known & (labels == label)) for label in np.unique(labels[known])]
    # However much there is of it, audio without labels must not crowd out the rest.
    unlabelled = round(math.prod(shape) * min(1 - known.mean(), MOST_UNLABELLED))
    per_group = math.ceil((math.prod(shape) - unlabelled) / len(groups))
    drawn = [_draw_evenly(group, per_group, rng) for group in groups]
    drawn += [_draw_evenly(np.flatnonzero(~known), unlabelled, rng)] if unlabelled else []
    indices = rng.permutation(np.concatenate(drawn))[: math.prod(shape)].reshape(shape)
    positions, variants = rng.random(shape), draw_variants(system, batches, shape, rng)
    steps = zip(indices[:, rank], positions[:, rank], variants[:, rank], strict=True)
    return [Request(index, position, frames, variant) for index, position, variant in steps]


def draw_variants(
    system: NetworkSystem, batches: Batches, shape: tuple[int, ...], rng: np.random.Generator
) -> Ints:
    """0 for an example as it was recorded, else the number of one of its made-up devices."""
    if not (count := batches.feature.variants):
        return np.zeros(shape, np.int64)
    return rng.integers(1, 1 + count, shape) * (
        rng.random(shape) < system.augmentation.device_share
    )


def _draw_evenly(group: Ints, count: int, rng: np.random.Generator) -> Ints:
    """None is drawn again before all have been drawn."""
    return np.resize(rng.permutation(group), count)
