"""Every window of a project in memory, as a point in a space where near means alike."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from xxhash import xxh3_64_intdigest

from soundscene.encoders import Encoder
from soundscene.errors import SoundsceneError
from soundscene.files import new_file
from soundscene.project.store import Store
from soundscene.training.heads.ridge import Scaling, blocks_of

POOL = 1200  # windows, drawn at random, that stand for all in the space and in the graph
DIMENSIONS = 384
EVENED_DIMENSIONS = 40  # The strongest are toned down, so that they do not hide the rest.
# Each part's share of the distance. Hums and resonances tell one place from another.
SHARES = {"tags": 2.0, "statistics": 0.4, "statistics.hums": 2.5, "statistics.resonances": 2.5}
NEIGHBOURS, SPREAD, GRAPH_SHARE = 8, 0.95, 0.7
CHUNK = 2000


class VectorLayout:
    """Where the embeddings and the parts lie in a window's stored vector."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self.encoders, self.blocks = encoders, blocks_of(encoders)
        self.tag_names = next((each.tag_names for each in encoders if each.tag_names), ())
        names = [name for encoder in encoders for name in ("", *encoder.parts)]
        widths = [width for encoder in encoders for width in encoder.widths]
        self.part_of = np.repeat(names, widths)
        shares = [SHARES.get(name, SHARES.get(name.partition(".")[0], 1.0)) for name in names]
        self.shares = np.repeat(np.divide(shares, widths), widths)[self.part_of != ""]

    def split(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_part = self.part_of != ""
        return vectors.compress(~is_part, axis=1), vectors.compress(is_part, axis=1)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Arrays have a row for each window, by its number in the store."""

    digests: np.ndarray
    start: np.ndarray
    end: np.ndarray
    level_db: np.ndarray
    silent: np.ndarray
    embeddings: np.ndarray
    points: np.ndarray  # the standardised parts times `basis`, so a head on them is one layer
    mean: np.ndarray
    scale: np.ndarray
    basis: np.ndarray
    pool: np.ndarray  # numbers of windows
    diffusion: np.ndarray  # (pool, pool): how well the graph of neighbours joins each two
    drawn_from: np.ndarray  # () how many windows there were when the pool was drawn

    @classmethod
    def build(cls, store: Store, layout: VectorLayout) -> Self | None:
        """None until there is a window with sound."""
        rows = store.windows(0)
        # By content, so that neither the files' names nor their order changes anything.
        lots = {
            n: xxh3_64_intdigest(f"{r[0]} {r[1]}".encode()) for n, r in enumerate(rows) if not r[4]
        }
        if not (pool := sorted(lots, key=lots.__getitem__)[:POOL]):
            return None
        embeddings, parts = layout.split(store.vectors(pool))
        scaling = Scaling.fit(parts, np.ones(len(parts)), layout.blocks)
        standard = scaling(parts)
        basis = _basis(standard, layout.shares)
        none = np.empty(0)
        empty = cls(
            *(none.astype("S32"), none, none, none, none.astype(bool)),
            *(embeddings[:0], standard[:0] @ basis, scaling.mean, scaling.scale, basis),
            *(np.array(pool), _diffusion(unit(standard @ basis)), np.array(len(rows))),
        )
        return empty.grown(store, layout)

    @classmethod
    def load(cls, path: Path, store: Store) -> Self | None:
        """None if the file is missing or damaged, or is not of this store."""
        with suppress(OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            with np.load(path) as arrays:
                corpus = cls(**arrays)
            last = [row[:2] for row in store.windows(len(corpus) - 1)[:1]]
            if last == [(corpus.digest(-1), corpus.start[-1])]:
                return corpus
        return None

    def save(self, path: Path) -> None:
        with (
            suppress(SoundsceneError),
            new_file(path, overwrite=True) as draft,
            draft.open("wb") as file,
        ):
            np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})

    def grown(self, store: Store, layout: VectorLayout) -> Self:
        """With the windows that were stored since, in the same space."""
        if not (rows := store.windows(old := len(self))):
            return self
        names = ("digests", "start", "end", "level_db", "silent")
        arrays = {
            name: np.append(before := getattr(self, name), np.array(column, before.dtype))
            for name, column in zip(names, zip(*rows, strict=True), strict=True)
        }
        room = [(0, len(rows)), (0, 0)]
        embeddings, points = np.pad(self.embeddings, room), np.pad(self.points, room)
        for first in range(old, len(points), CHUNK):
            stop = min(first + CHUNK, len(points))
            embeddings[first:stop], parts = layout.split(store.vectors(range(first, stop)))
            points[first:stop] = self.scaling(parts) @ self.basis
        return replace(self, embeddings=embeddings, points=points, **arrays)

    def __len__(self) -> int:
        return len(self.start)

    def digest(self, window: int) -> str:
        return self.digests[window].decode()

    @property
    def scaling(self) -> Scaling:
        return Scaling(self.mean, self.scale)

    @cached_property
    def by_recording(self) -> dict[str, np.ndarray]:
        """The numbers of each one's windows, in order of time."""
        numbers = defaultdict(list)
        for number, digest in enumerate(self.digests.tolist()):
            numbers[digest].append(number)
        return {digest.decode(): np.array(each) for digest, each in numbers.items()}

    @cached_property
    def seconds(self) -> float:
        return float(self.end[[windows[-1] for windows in self.by_recording.values()]].sum())

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.sqrt(np.vecdot(self.points, self.points)) + 1e-12

    @cached_property
    def pool_kernel(self) -> np.ndarray:
        directions = unit(self.points[self.pool])
        return GRAPH_SHARE * self.diffusion + (1 - GRAPH_SHARE) * (directions @ directions.T)

    def similarity(self, windows: np.ndarray) -> np.ndarray:
        """(all, windows): the cosine."""
        return self.points @ unit(self.points[windows]).T / self.lengths[:, None]

    def kernel(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(windows, windows) and (windows, pool). Others join the pool by their neighbours."""
        directions = unit(self.points[windows])
        cosines = directions @ unit(self.points[self.pool]).T
        links = _links(cosines)
        own = windows[:, None] == self.pool
        links = np.where(own.any(axis=1, keepdims=True), own, links)
        across = links @ self.diffusion
        among = across @ links.T
        scale = (np.diag(among) + 1e-12) ** -0.5
        among, across = among * scale * scale[:, None], across * scale[:, None]
        return (
            GRAPH_SHARE * among + (1 - GRAPH_SHARE) * (directions @ directions.T),
            GRAPH_SHARE * across + (1 - GRAPH_SHARE) * cosines,
        )


def unit(points: np.ndarray) -> np.ndarray:
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)


def _basis(standard: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(width, dimensions): the principal components, scaled to give points a length near 1."""
    roots = np.sqrt(shares / shares.sum())
    weighted = standard * roots
    powers, mixes = np.linalg.eigh(weighted @ weighted.T)
    powers, mixes = np.maximum(powers[::-1][:DIMENSIONS], 1e-6), mixes[:, ::-1][:, :DIMENSIONS]
    gains = (powers + powers[min(EVENED_DIMENSIONS, len(standard) // 10)]) ** -0.25
    gains /= np.sqrt(gains**2 @ powers / len(standard))
    return (roots[:, None] * (weighted.T @ (mixes * gains / np.sqrt(powers)))).astype(np.float32)


def _links(cosines: np.ndarray) -> np.ndarray:
    """Each row's weights for its nearest neighbours."""
    count = min(NEIGHBOURS, cosines.shape[1])
    nearest = np.partition(cosines, -count, axis=1)[:, -count, None]
    near = np.maximum(cosines, 0.01) * (cosines >= nearest)
    return near * near * near


def _diffusion(directions: np.ndarray) -> np.ndarray:
    """The regularised Laplacian kernel of the graph of neighbours, with ones on its diagonal."""
    identity = np.eye(len(directions))
    links = _links(directions @ directions.T - 2 * identity)
    links = links + links.T
    scale = links.sum(axis=1) ** -0.5
    kernel = np.linalg.inv(identity - SPREAD * links * scale * scale[:, None])
    scale = np.diag(kernel) ** -0.5
    return (kernel * scale * scale[:, None]).astype(np.float32)
