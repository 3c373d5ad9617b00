"""What `Model.embed` gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Embeddings:
    """One row for each window. An ensemble's vectors are its members', end to end."""

    vectors: NDArray[np.float32]  # (windows, width)
    start: NDArray[np.float64]  # seconds
    end: NDArray[np.float64]
    silent: NDArray[np.bool_]  # such a window's vector means nothing
    warning: str | None = None  # some of the file could not be read

    def __len__(self) -> int:
        return len(self.vectors)

    def __array__(self, dtype: type | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)
