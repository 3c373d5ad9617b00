"""Find files that were cut with an overlap: the last samples of one recur inside the next."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from soundscene.audio import open_audio
from soundscene.datasets.continuity import Join
from soundscene.datasets.edges import mono
from soundscene.errors import AudioError

MATCHED_FRAMES = 128
MAX_OVERLAP_SECONDS = 30
PAIRS_TRIED = 40


def overlapping(tails: Mapping[str, np.ndarray]) -> list[Join]:
    """The neighbours that overlap, from each file's last `MATCHED_FRAMES` samples, in order.

    This decodes whole clips, so a few pairs first show whether the dataset was cut that way.
    """
    pairs = list(pairwise(tails))
    tried = np.random.default_rng(0).permutation(len(pairs))[:PAIRS_TRIED]
    if not any(_recurs(tails[pairs[at][0]], pairs[at][1]) for at in tried):
        return []
    return [(first, second) for first, second in pairs if _recurs(tails[first], second)]


def _recurs(last: np.ndarray, file: str) -> bool:
    if not np.ptp(last):
        return False
    try:
        with open_audio(file) as recording:
            blocks = list(recording.blocks(0, MAX_OVERLAP_SECONDS * recording.sample_rate))
    except AudioError:
        return False
    sound = mono(blocks).tobytes() if blocks else b""
    # A tone recurs many times, and a mere copy ends there.
    return sound.count(last.tobytes()) == 1 and not sound.endswith(last.tobytes())
