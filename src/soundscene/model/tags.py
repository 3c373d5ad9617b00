"""What is heard, in AudioSet's words. Any model that holds the pretrained encoder can tell."""

from collections.abc import Sequence

import numpy as np

NAMES_KEY = "tag_names"  # in a graph's metadata, one to a line
# These are heard nearly everywhere, so they never show that a sound is out of place.
BROAD_TAGS = ("Speech", "Music", "Vehicle", "Animal")


def strongest(names: Sequence[str], count: int, probabilities: np.ndarray) -> dict[str, float]:
    order = np.argsort(-probabilities, kind="stable")[:count]
    return {names[at]: round(float(probabilities[at]), 4) for at in order}
