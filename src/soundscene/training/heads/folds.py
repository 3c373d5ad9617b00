"""How a head's examples are weighted, and divided for its cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from soundscene.datasets.manifest import Place
from soundscene.examples import Example, find_copies

FOLDS = 4


def example_weights(examples: Sequence[Example]) -> np.ndarray:
    """Every class has a weight of one. An hour at one place counts for less than many places."""
    groups = [(example.clip.label, example.clip.place) for example in examples]
    sizes = Counter(groups)
    totals: dict[str, float] = defaultdict(float)
    for (label, _), size in sizes.items():
        totals[label] += size**0.5
    return np.array([sizes[group] ** -0.5 / totals[group[0]] for group in groups])


def draw_folds(examples: Sequence[Example], scored: Sequence[Example], seed: int) -> np.ndarray:
    """The fold of each example. Places stay whole, and each class's are dealt out in turn.

    A place with a copy of one of the examples to be `scored` goes with that example's.
    """
    places = _with_copies_joined(examples, scored)
    rng = np.random.default_rng(seed)
    by_class: dict[str, dict[Place, None]] = defaultdict(dict)
    for example, place in zip(examples, places, strict=True):
        by_class[example.clip.label][place] = None
    folds: dict[Place, int] = {}
    for members in map(list, by_class.values()):
        for index in rng.permutation(len(members)):
            folds.setdefault(members[index], len(folds) % FOLDS)
    return np.array([folds[place] for place in places], np.int64)


def _with_copies_joined(examples: Sequence[Example], scored: Sequence[Example]) -> list[Place]:
    """Each example's place, where places that hold the same sound are one."""
    joined: dict[Place, Place] = {}

    def root(place: Place) -> Place:
        while place in joined:
            place = joined[place]
        return place

    for original, copy in find_copies(scored, examples):
        if (place := root(copy.clip.place)) != (first := root(original.clip.place)):
            joined[place] = first
    return [root(example.clip.place) for example in examples]
