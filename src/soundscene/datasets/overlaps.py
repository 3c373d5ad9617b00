"""Find files that were cut with an overlap: the last samples of one recur inside the next."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from soundscene.audio import open_audio
from soundscene.datasets.continuity import Join
from soundscene.datasets.edges import mono, read_edges
from soundscene.errors import AudioError

MATCHED_FRAMES = 128
MAX_OVERLAP_SECONDS = 30
PAIRS_TRIED = 40


def overlapping(files: Sequence[str]) -> list[Join]:
    """The neighbours in `files` that overlap.

    This decodes whole clips, so a few pairs first show whether the dataset was cut that way.
    """
    pairs = list(pairwise(files))
    tried = np.random.default_rng(0).permutation(len(pairs))[:PAIRS_TRIED]
    if not any(_overlap(*pairs[at]) for at in tried):
        return []
    return [pair for pair in pairs if _overlap(*pair)]


def _overlap(first: str, second: str) -> bool:
    if not (edges := read_edges(first)) or not np.ptp(last := edges.tail[-MATCHED_FRAMES:]):
        return False
    try:
        with open_audio(second) as recording:
            blocks = list(recording.blocks(0, MAX_OVERLAP_SECONDS * recording.sample_rate))
    except AudioError:
        return False
    sound = mono(blocks).tobytes() if blocks else b""
    # A tone recurs many times, and a mere copy ends there.
    return sound.count(last.tobytes()) == 1 and not sound.endswith(last.tobytes())
