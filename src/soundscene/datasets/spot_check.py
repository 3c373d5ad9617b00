"""How often the model was right about stretches that were drawn at random."""

import math
from typing import NamedTuple

Z_95 = 1.959964


class SpotCheck(NamedTuple):
    right: int
    total: int

    @property
    def accuracy(self) -> float:
        return self.right / self.total

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.right, self.total)


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share (Wilson 1927), which holds for few trials and near 0 and 1."""
    if not total:
        return 0.0, 1.0
    middle = right + Z_95**2 / 2
    reach = Z_95 * math.sqrt(right * (total - right) / total + Z_95**2 / 4)
    scale = total + Z_95**2
    return max((middle - reach) / scale, 0.0), min((middle + reach) / scale, 1.0)


def parse_verdict(text: str) -> bool:
    if text.casefold() not in ("right", "wrong"):
        raise ValueError("is neither right nor wrong. Write one of those, or leave the cell empty.")
    return text.casefold() == "right"
