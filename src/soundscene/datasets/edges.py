"""The length of a file and the sound at its two ends, without decoding what lies between."""

from typing import NamedTuple

import numpy as np

from soundscene.audio import open_audio
from soundscene.errors import AudioError

EDGE_FRAMES = 2048
PAST_ANY_END = 2**40


class Edges(NamedTuple):
    sample_rate: int
    seconds: float
    head: np.ndarray  # mono, up to EDGE_FRAMES
    tail: np.ndarray


def read_edges(path: str) -> Edges | None:
    """None for a file that cannot be read, which training or scoring will report."""
    try:
        with open_audio(path) as recording:
            head = list(recording.blocks(0, EDGE_FRAMES))
            list(recording.blocks(PAST_ANY_END))
            frames, rate = recording.frames, recording.sample_rate
            tail = list(recording.blocks(max(frames - EDGE_FRAMES, 0)))
    except AudioError:
        return None
    return Edges(rate, frames / rate, mono(head), mono(tail)) if head and tail else None


def mono(blocks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(blocks, axis=1).mean(axis=0, dtype=np.float64)
