"""A person's review of a span overrules every other label of it."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from soundscene.audio import MIN_SECONDS
from soundscene.datasets.edges import read_edges
from soundscene.datasets.labels import label_key
from soundscene.datasets.manifest import Clip
from soundscene.datasets.places import real_file
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)

ROUNDING_SECONDS = 0.1  # spans that overlap by no more than this only touch

Review = tuple[str, Clip]  # with the name of its table; an empty label says "no scene"


def with_reviews(clips: Iterable[Clip], reviews: Sequence[Review]) -> list[Clip]:
    """`clips` less every reviewed span, and then the reviewed spans, each of them once."""
    reviews_of = defaultdict(list)
    for table, review in reviews:
        reviews_of[real_file(review)].append((table, review))
    for of_file in reviews_of.values():
        refuse_contradictions(of_file)
    length = cache(_length)
    kept, older, overruled = [], defaultdict(list), 0
    for clip in clips:
        file = real_file(clip)
        over = [r for _, r in reviews_of.get(file, ()) if _overlap(r, clip)]
        older[file].append(clip)
        overruled += any(label_key(review.label) != label_key(clip.label) for review in over)
        kept += _subtract(clip, over, length)
    for file, of_file in reviews_of.items():
        for at, (table, review) in enumerate(of_file):
            earlier = [r for t, r in of_file[:at] if t != table and _overlap(r, review)]
            if review.label:
                kept += _subtract(_in_place_of(review, older[file]), earlier, length)
    if overruled:
        log.info("Reviews overrule %d older labels, wholly or in part.", overruled)
    return kept


def refuse_contradictions(reviews: list[Review]) -> None:
    """Of one recording."""
    running: list[Review] = []
    for table, review in sorted(reviews, key=lambda pair: pair[1].start):
        running = [(t, r) for t, r in running if _end(r) > review.start]
        for other_table, other in running:
            if _overlap(other, review) and label_key(other.label) != label_key(review.label):
                raise DatasetError(
                    f"Two reviews of {review.path} contradict each other: {_described(other)} in "
                    f"{other_table}, and {_described(review)} in {table}. Correct or delete one."
                )
        running.append((table, review))


def _described(review: Clip) -> str:
    end = "its end" if review.end is None else f"{review.end:.10g} s"
    return f"{review.label or 'no scene'} from {review.start:.10g} s to {end}"


def _in_place_of(review: Clip, older: list[Clip]) -> Clip:
    """A review changes the label, and leaves a test clip in the test split."""
    if not older:
        return review
    old = next((clip for clip in older if _overlap(clip, review)), older[0])
    return review._replace(
        device=review.device or old.device,
        city=review.city or old.city,
        split=review.split or old.split,
        fold=old.fold if review.fold is None else review.fold,
    )


def _subtract(clip: Clip, reviews: list[Clip], length: Callable[[str], float]) -> list[Clip]:
    """The parts of a clip that these reviews leave, if they are long enough to classify."""
    if not reviews:
        return [clip]
    parts, start = [], clip.start
    for review in sorted(reviews, key=lambda review: review.start):
        if review.start - start >= MIN_SECONDS:
            parts.append(clip._replace(start=start, end=review.start))
        start = max(start, _end(review))
    if start < math.inf and (clip.end or length(clip.path)) - start >= MIN_SECONDS:
        parts.append(clip._replace(start=start))
    return parts


def _length(path: str) -> float:
    edges = read_edges(path)
    return edges.seconds if edges else math.inf


def _overlap(a: Clip, b: Clip) -> bool:
    return min(_end(a), _end(b)) - max(a.start, b.start) > ROUNDING_SECONDS


def _end(clip: Clip) -> float:
    return math.inf if clip.end is None else clip.end
