"""Multiply by a matrix whose weights lie along a diagonal band, as a mel filterbank's do."""

import numpy as np

# BLAS keeps a product of at most 2**18 multiplications on the calling thread.
TILE_WEIGHTS = 2**10
TILE_ROWS = 8
TILE_COLUMNS = 2**8


class Banded:
    """The matrix as small dense tiles: SciPy's sparse one would add 0.15 s to every start."""

    def __init__(self, matrix: np.ndarray) -> None:
        used = matrix != 0
        starts, stops = used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)
        self._tiles = []
        first = 0
        while first < len(matrix):
            sizes = np.arange(1, len(matrix) - first + 1) * (stops[first:] - starts[first])
            fitting = int(np.searchsorted(sizes, TILE_WEIGHTS, "right"))
            # BLAS works on four rows at a time.
            rows = slice(first, first + min(fitting - fitting % 4 or fitting or 1, TILE_ROWS))
            inner = slice(int(starts[rows].min()), int(stops[rows].max()))
            self._tiles.append((rows, inner, matrix[rows, inner].copy()))
            first = rows.stop

    def multiply(self, values: np.ndarray, *, out: np.ndarray) -> None:
        for first in range(0, values.shape[1], TILE_COLUMNS):
            columns = slice(first, first + TILE_COLUMNS)
            for rows, inner, weights in self._tiles:
                np.matmul(weights, values[inner, columns], out=out[rows, columns])
