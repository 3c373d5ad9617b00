"""What every decoder offers to a recording."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

BLOCK_SAMPLES = 2**18  # of all channels together: a block then stays in the processor's cache


class Decoder(Protocol):
    sample_rate: int
    channels: int
    surround: bool
    """There are more than two channels, and the file says that the first are left and right."""
    has_gaps: bool
    """Zeros stand in for audio that is not in the file. Reading may set this."""
    seekable_seconds: float
    """The stated length, if a seek is cheap and gives the same samples as one pass; else 0."""
    problems: list[str]
    """Sentences without their subject, such as "is cut short: ...". Reading may add some."""

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of float32 (channels, n), each with the index of its first frame.

        They begin at or before frame `start`, or at the end if that comes first.
        """


def cut_short(missing: str, claimed: str) -> str:
    return f"is cut short: {missing} of the {claimed} in its header could not be read."


def damaged(lost: str) -> str:
    return f"is damaged: {lost} could not be read."


def unread(size: int) -> str:
    return f"ends in {size:,} bytes that could not be read."


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 0.1 or not seconds else f"{1000 * seconds:.2g} ms"
