"""Ridge regression from running sums, so that memory does not grow with the data.

Vectors come in blocks, each with a regression of its own; a blend of their scores gives the
logits. That is as accurate as one regression on all, and several times quicker to cross-validate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from soundscene.encoders import Encoder

LIMIT = 4.0  # deviations; an empty band in a narrow-band file must not outvote all the others


class Block(NamedTuple):
    name: str
    columns: slice  # of all the encoders' parts, end to end
    shares: np.ndarray  # of each column: its part's share, divided by that part's width


def blocks_of(encoders: Sequence[Encoder]) -> list[Block]:
    blocks, first = [], 0
    for encoder in encoders:
        parts = zip(encoder.parts, encoder.widths[1:], strict=True)
        for name, group in groupby(parts, key=lambda part: part[0].partition(".")[0]):
            widths = np.array([width for _, width in group])
            columns = slice(first, first := first + int(widths.sum()))
            blocks.append(Block(name, columns, np.repeat(1 / widths / len(widths), widths)))
    return blocks


class Scaling(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, weights: np.ndarray, blocks: Sequence[Block]) -> Self:
        shares = (weights / weights.sum()).astype(np.float32)
        mean = shares @ vectors
        variances = [shares @ np.square(vectors[:, b.columns] - mean[b.columns]) for b in blocks]
        # A number that hardly varies here may yet vary in other recordings.
        floored = [v + 0.05 * np.median(v) + 1e-4 * v.mean() + 1e-12 for v in variances]
        return cls(mean, np.concatenate(floored) ** -0.5)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        standard = vectors - self.mean
        standard *= self.scale
        return np.clip(standard, -LIMIT, LIMIT, out=standard)


@dataclass
class Sums:
    """Weighted sums over standardised rows, for one block and a last column of ones."""

    products: np.ndarray  # of the columns with each other; only the upper triangle is kept up
    with_targets: np.ndarray  # (width + 1, targets)

    @classmethod
    def empty(cls, width: int, targets: int) -> Self:
        products = np.zeros((width + 1, width + 1), np.float32, order="F")
        return cls(products, np.zeros((width + 1, targets), np.float32))

    def add(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        weighted = np.concatenate([rows * roots, roots], axis=1)
        blas.ssyrk(1.0, weighted.T, beta=1.0, c=self.products, overwrite_c=True)
        self.with_targets += weighted.T @ (targets.astype(np.float32) * roots)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.products + other.products, self.with_targets + other.with_targets)

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(self.products - other.products, self.with_targets - other.with_targets)

    def solve(self, penalty: float, shares: np.ndarray) -> np.ndarray:
        """(width + 1, targets). A column is held back less, the better it parts the classes."""
        sums, weights = self.with_targets[:-1], np.maximum(self.with_targets[-1], 1e-9)
        between = (np.square(sums) / weights).sum(axis=1) / weights.sum()
        freedom = shares * np.sqrt(between + 0.02)
        matrix = self.products.copy("F")
        matrix[np.diag_indices_from(matrix)] += penalty * np.append(freedom.sum() / freedom, 1)
        factor = cho_factor(matrix, overwrite_a=True, check_finite=False)
        return cho_solve(factor, self.with_targets, check_finite=False)


def scores_of(rows: np.ndarray, solution: np.ndarray) -> np.ndarray:
    return rows @ solution[:-1] + solution[-1]
