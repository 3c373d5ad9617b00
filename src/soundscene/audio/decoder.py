"""What every decoder offers to a recording, and its words for what was lost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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


@dataclass
class LiveDecoder:
    """Blocks that come once, from a microphone or a pipe."""

    sample_rate: int
    channels: int
    blocks: Iterator[np.ndarray]
    surround: bool = False
    has_gaps: bool = False
    seekable_seconds: float = 0.0
    problems: list[str] = field(default_factory=list)

    def read(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        return with_positions(self.blocks)


def with_positions(blocks: Iterable[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    position = 0
    for block in blocks:
        yield position, block
        position += block.shape[1]


def cut_short(missing: str, claimed: str) -> str:
    return f"is cut short: {missing} of the {claimed} in its header could not be read."


def damaged(lost: str) -> str:
    return f"is damaged: {lost} could not be read."


def unread(size: int) -> str:
    return f"ends in {size:,} bytes that could not be read."


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 0.1 or not seconds else f"{1000 * seconds:.2g} ms"
