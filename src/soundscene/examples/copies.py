"""Find examples that hold the same sound, though their files and places differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from soundscene.audio.landmarks import LandmarkIndex
from soundscene.examples.example import Example


def find_copies(
    originals: Sequence[Example], examples: Iterable[Example]
) -> Iterator[tuple[Example, Example]]:
    """Each of `originals` with each other example that shares sound with it.

    Memory grows with the originals only.
    """
    index, by_sound = LandmarkIndex(each.landmarks for each in originals), defaultdict(list)
    for number, original in enumerate(originals):
        by_sound[original.sound].append(number)
    for example in examples:
        same = by_sound.get(example.sound, [])
        for number in sorted({*same, *index.matches(example.landmarks, besides=same)}):
            if originals[number] is not example:
                yield originals[number], example
