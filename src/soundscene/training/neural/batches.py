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
from soundscene.parallel import ordered_map

Ints = NDArray[np.int64]

MEMORY_BYTES = 2**29
SHARE_OF_FREE_GPU_MEMORY = 0.4
READER_THREADS = 4


class Request(NamedTuple):
    """A crop of `frames` from each example; `positions` run from 0 (its start) to 1 (its end)."""

    indices: Ints
    positions: NDArray[np.float64]
    frames: int


class Batches:
    def __init__(
        self,
        examples: Sequence[Example],
        planes: Planes,
        labels: Ints,
        device: torch.device,
    ) -> None:
        self.examples, self.planes, self.labels, self.device = examples, planes, labels, device
        self.seconds = np.array([example.end - example.start for example in examples])
        self._cache, self._frame_shape = Cache(), planes.shape(0)[:2]
        self._lengths = np.array([planes.layout.frames(s) for s in self.seconds], dtype=np.int64)
        self._offsets = np.cumsum(self._lengths) - self._lengths
        self._resident = self._load() if self._fits() else None

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, requests: Iterable[Request]) -> Iterator[Tensor]:
        """A tensor (examples, planes, bands, frames) for each request."""
        if self._resident is not None:
            resident = self._resident
            by_frame: Iterable[Tensor] = (
                resident[to_device(self._offsets[r.indices, None] + self._frames(r), self.device)]
                for r in requests
            )
        else:
            # On the CPU, reading ahead would only take a core from the network.
            readers = 1 if self.device.type == "cpu" else READER_THREADS
            by_frame = ordered_map(self._from_cache, requests, threads=readers)
        for batch in by_frame:
            yield batch.to(self.device, non_blocking=self.device.type == "cuda").permute(0, 2, 3, 1)

    def whole(self, indices: Ints, batch_size: int) -> Iterator[tuple[Ints, Tensor]]:
        """Uncropped examples with their indices, those of one length together."""
        by_length = defaultdict(list)
        shortest = self.planes.shape(0)[2]
        for index in indices:
            by_length[max(int(self._lengths[index]), shortest)].append(index)
        requests = [
            Request(np.array(group[first : first + batch_size]), np.zeros(1), frames)
            for frames, group in by_length.items()
            for first in range(0, len(group), batch_size)
        ]
        return zip((request.indices for request in requests), self.read(requests), strict=True)

    def sample(self, count: int) -> Ints:
        """At most `count` indices, spread evenly."""
        return np.unique(np.linspace(0, len(self) - 1, count).astype(np.int64))

    def _frames(self, request: Request) -> Ints:
        """The frame numbers of each crop. An example shorter than the crop is repeated."""
        lengths = self._lengths[request.indices]
        first = (request.positions * np.maximum(lengths - request.frames + 1, 0)).astype(np.int64)
        return (first[:, None] + np.arange(request.frames)) % lengths[:, None]

    def _from_cache(self, request: Request) -> Tensor:
        shape = (len(request.indices), request.frames, *self._frame_shape)
        batch = torch.empty(shape, pin_memory=self.device.type == "cuda")
        crops = batch.numpy()
        for crop, index, frames in zip(crops, request.indices, self._frames(request), strict=True):
            [[planes]] = read_features(self._cache, self.examples[index], [Feature(self.planes)])
            # Resampling can leave a window one frame short of its length in seconds.
            planes.transpose(2, 0, 1).take(frames, axis=0, mode="clip", out=crop)
        return batch

    def _fits(self) -> bool:
        size = 4 * int(self._lengths.sum()) * prod(self._frame_shape)
        if self.device.type == "cuda":
            return size <= SHARE_OF_FREE_GPU_MEMORY * torch.cuda.mem_get_info(self.device)[0]
        return size <= MEMORY_BYTES

    def _load(self) -> Tensor:
        """All examples end to end, as (frames, planes, bands)."""
        shape = (int(self._lengths.sum()), *self._frame_shape)
        resident = torch.empty(shape, device=self.device)
        for index, (first, frames) in enumerate(zip(self._offsets, self._lengths, strict=True)):
            request = Request(np.array([index]), np.zeros(1), int(frames))
            resident[first : first + frames] = self._from_cache(request)[0]
        return resident


def to_device(values: NDArray[np.generic], device: torch.device) -> Tensor:
    """Floats become float32. The host does not wait for a GPU to catch up."""
    tensor = torch.from_numpy(values.astype(np.float32) if values.dtype.kind == "f" else values)
    return (
        tensor.pin_memory().to(device, non_blocking=True)
        if device.type == "cuda"
        else tensor.to(device)
    )
