"""A frozen graph from a window's inputs to vectors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Self

import numpy as np

from soundscene.cache import Cache, cache_key
from soundscene.features import SHORTEST_INPUT_SECONDS, Input
from soundscene.graphs.runtime import Runner

EMBEDDING = "embedding"
TAGS = "tags.roots"  # the part with the fourth root of each tag's probability
TAG_COUNT = 527


@dataclass(frozen=True)
class Encoder:
    """Its graph's outputs are (1, width): an `embedding`, and the `parts` that a head reads.

    A part is named `block.part`. A head has a regression for each block, in which every part has
    the same say, however wide it is.

    It is small enough to send to a cluster's workers, which find the graph in the cache.
    """

    name: str
    digest: str  # of its source file: all that decides the vectors, besides the code
    inputs: Mapping[str, Input] = field(compare=False, repr=False)
    parts: tuple[str, ...] = field(compare=False, repr=False)
    convert: Callable[[], bytes] = field(compare=False, repr=False)
    licence: str = field(default="", compare=False, repr=False)
    tag_names: tuple[str, ...] = field(default=(), compare=False, repr=False)
    cache: Cache = field(default_factory=Cache, compare=False, repr=False)

    def __call__(self, inputs: Mapping[Input, np.ndarray]) -> np.ndarray:
        """The embedding and the parts, end to end."""
        return np.concatenate(self._outputs(inputs))

    @property
    def graph(self) -> bytes:
        return _opened(self)[0]

    @cached_property
    def widths(self) -> list[int]:
        """Of the embedding, and then of each part."""
        kinds = self.inputs.values()
        noise = np.random.default_rng(0).standard_normal
        inputs = {kind: noise(kind.shape(SHORTEST_INPUT_SECONDS), np.float32) for kind in kinds}
        return [len(vector) for vector in self._outputs(inputs)]

    def checked(self) -> Self:
        """Itself, once it has been converted and run."""
        _ = self.widths
        return self

    def _outputs(self, inputs: Mapping[Input, np.ndarray]) -> list[np.ndarray]:
        feed = {name: inputs[kind][None] for name, kind in self.inputs.items()}
        return [batch[0] for batch in _opened(self)[1](feed)]


@lru_cache(maxsize=4)
def _opened(encoder: Encoder) -> tuple[bytes, Runner]:
    key = cache_key(encoder, version("soundscene"))
    if encoder.cache.touch(key) and (stored := encoder.cache.get(key)):
        graph = bytes(stored)
    else:
        encoder.cache.put(key, graph := encoder.convert())
    return graph, Runner(graph, encoder.name, [EMBEDDING, *encoder.parts])
