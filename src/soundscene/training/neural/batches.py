"""Batches of planes on the training device, from memory if they fit and from the cache if not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from soundscene.cache import Cache
from soundscene.examples import Example, Feature, read_features
from soundscene.features import Planes
from soundscene.features.inputs import VARIANT_SHARES
from soundscene.parallel import Workers

Ints = NDArray[np.int64]

MEMORY_BYTES = 2**30
SHARE_OF_FREE_GPU_MEMORY = 0.4
READER_THREADS = 4
MOST_WHOLE_FRAMES = 2**15  # in a batch: its size was chosen for crops, which may be far shorter


class Request(NamedTuple):
    """A crop of `frames` from each example; `positions` run from 0 (its start) to 1 (its end)."""

    indices: Ints
    positions: NDArray[np.float64]
    frames: int
    variants: Ints | int = 0  # which made-up device, counted from 1; 0 is the example as recorded


class Batches:
    """`labels` are the numbers of classes, with −1 for an example that has none."""

    def __init__(
        self,
        examples: Sequence[Example],
        feature: Feature,
        labels: Ints,
        device: torch.device,
    ) -> None:
        assert isinstance(feature.source, Planes)
        self.examples, self.feature, self.labels, self.device = examples, feature, labels, device
        self.planes = planes = feature.source
        self.seconds = np.array([example.end - example.start for example in examples])
        self._cache, self._frame_shape = Cache(), planes.shape(0)[:2]
        self._lengths = np.array([planes.layout.frames(s) for s in self.seconds], dtype=np.int64)
        self._resident = self._load() if self._fits() else None

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, requests: Iterable[Request]) -> Iterator[Tensor]:
        """A tensor (examples, planes, bands, frames) for each request."""
        if self._resident is not None:
            by_frame: Iterable[Tensor] = map(self._from_memory, requests)
        else:
            # On the CPU, reading ahead would only take a core from the network.
            readers = 1 if self.device.type == "cpu" else READER_THREADS
            by_frame = Workers(readers).map(self._from_cache, requests)
        for batch in by_frame:
            yield batch.to(self.device, non_blocking=self.device.type == "cuda").permute(0, 2, 3, 1)

    def whole(self, indices: Ints, batch_size: int) -> Iterator[tuple[Ints, Tensor]]:
        """Uncropped examples with their indices, those of one length together."""
        by_length = defaultdict(list)
        shortest = self.planes.shape(0)[2]
        for index in indices:
            by_length[max(int(self._lengths[index]), shortest)].append(index)
        requests = [
            Request(np.array(group[first : first + size]), np.zeros(1), frames)
            for frames, group in by_length.items()
            for size in [min(batch_size, max(1, MOST_WHOLE_FRAMES // frames))]
            for first in range(0, len(group), size)
        ]
        return zip((request.indices for request in requests), self.read(requests), strict=True)

    def whole_variants(self, indices: Ints, variants: Ints) -> Iterator[Tensor]:
        """One variant of each example, uncropped, as a batch of one."""
        shortest = self.planes.shape(0)[2]
        for index, variant in zip(indices, variants, strict=True):
            frames = self._stored(index)[variant]
            frames = frames.take(np.arange(max(len(frames), shortest)), axis=0, mode="wrap")
            yield to_device(frames[None], self.device).permute(0, 2, 3, 1)

    def sample(self, count: int) -> Ints:
        """At most `count` indices, spread evenly."""
        return np.unique(np.linspace(0, len(self) - 1, count).astype(np.int64))

    def _stored(self, index: int) -> list[np.ndarray]:
        """An example's variants, each as (frames, planes, bands)."""
        [arrays] = read_features(self._cache, self.examples[index], [self.feature])
        clean, *others = (array.transpose(2, 0, 1) for array in arrays)
        # Resampling can leave a window one frame short of its length in seconds.
        if len(clean) != self._lengths[index]:
            clean = clean.take(np.arange(self._lengths[index]), axis=0, mode="clip")
        return [clean, *others]

    def _from_memory(self, request: Request) -> Tensor:
        assert self._resident
        frames, offsets, lengths = self._resident
        chosen = request.indices, request.variants
        return frames[
            to_device(offsets[chosen][:, None] + _crops(request, lengths[chosen]), self.device)
        ]

    def _from_cache(self, request: Request) -> Tensor:
        shape = (len(request.indices), request.frames, *self._frame_shape)
        batch = torch.empty(shape, pin_memory=self.device.type == "cuda")
        chosen = zip(*np.broadcast_arrays(request.indices, request.variants), strict=True)
        stored = [self._stored(index)[variant] for index, variant in chosen]
        crops = _crops(request, np.array(list(map(len, stored))))
        for out, frames, crop in zip(batch.numpy(), stored, crops, strict=True):
            frames.take(crop, axis=0, mode="clip", out=out)
        return batch

    def _fits(self) -> bool:
        shortest = self.planes.shape(0)[2]
        of_variants = np.maximum(np.mean(VARIANT_SHARES) * self._lengths, shortest)
        frames = (self._lengths + self.feature.variants * of_variants).sum()
        size = 4 * int(frames) * prod(self._frame_shape)
        if self.device.type == "cuda":
            return size <= SHARE_OF_FREE_GPU_MEMORY * torch.cuda.mem_get_info(self.device)[0]
        return size <= MEMORY_BYTES

    def _load(self) -> tuple[Tensor, Ints, Ints]:
        """All frames end to end, and where each (example, variant) starts and how long it is."""
        lengths = np.zeros((len(self), 1 + self.feature.variants), np.int64)
        # Room for the longest that variants can be. Pages that are never written cost nothing.
        longest = np.maximum(
            np.ceil(max(VARIANT_SHARES) * self._lengths) + 1, self.planes.shape(0)[2]
        )
        room = int((self._lengths + self.feature.variants * longest).sum())
        frames, used = np.empty((room, *self._frame_shape), np.float32), 0
        for index, own in enumerate(lengths):
            own[:] = list(map(len, stored := self._stored(index)))
            np.concatenate(stored, out=frames[used : (used := used + own.sum())])
        offsets = np.cumsum(lengths).reshape(lengths.shape) - lengths
        return torch.from_numpy(frames[:used]).to(self.device), offsets, lengths


def _crops(request: Request, lengths: Ints) -> Ints:
    """The frame numbers of each crop. An example shorter than the crop is repeated."""
    first = (request.positions * np.maximum(lengths - request.frames + 1, 0)).astype(np.int64)
    return (first[:, None] + np.arange(request.frames)) % lengths[:, None]


def to_device(values: NDArray[np.generic], device: torch.device) -> Tensor:
    """Floats become float32. The host does not wait for a GPU to catch up."""
    tensor = torch.from_numpy(values.astype(np.float32) if values.dtype.kind == "f" else values)
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )
