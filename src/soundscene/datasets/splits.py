"""Which clips train and which are held out. No split cuts a location."""

import heapq
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import xxhash

from soundscene.datasets.manifest import Clip, Manifest
from soundscene.errors import DatasetError, UsageError

log = logging.getLogger(__name__)

_place: Callable[[Clip], Hashable] = attrgetter("place")
_span = attrgetter("path", "start", "end")


class _Group(NamedTuple):
    """Clips that stay on one side."""

    key: Hashable
    counts: Counter[str]  # of each class


def training_clips(
    manifest: Manifest, *, fold: int | None = None, everything: bool = False
) -> list[Clip]:
    """The train and validation splits, or all clips where there is no split, less `fold`.

    `everything` adds the test split and the clips that are listed in neither.
    """
    clips = list(manifest.clips)
    held_out = []
    if fold is not None:
        held_out += held_out_clips(manifest, fold=fold)
        clips = [clip for clip in clips if clip.fold != fold]
    if manifest.has_split and not everything:
        held_out += [clip for clip in clips if clip.split == "test"]
        clips = [clip for clip in clips if clip.split in ("train", "validation")]
    # A table may list one clip on both sides under two identifiers.
    places, spans = set(map(_place, held_out)), set(map(_span, held_out))
    kept = [clip for clip in clips if clip.place not in places and _span(clip) not in spans]
    if not kept:
        cause = (
            "every one shares its location with a held-out clip. Keep each location on one side"
            if clips
            else "all are held out. Mark some as train, or hold out less"
        )
        raise DatasetError(f"{manifest.name} has no clips to train on: {cause}.")
    if cut := len(clips) - len(kept):
        log.warning("Left out %d training clips that share a location with held-out clips.", cut)
    return kept


def held_out_clips(manifest: Manifest, *, fold: int | None = None) -> list[Clip]:
    """That fold, else the test split, else every clip."""
    if fold is None:
        return [clip for clip in manifest.clips if clip.split == "test"] or list(manifest.clips)
    if not manifest.folds:
        raise UsageError(f"{manifest.name} has no folds. Give it a fold column, or drop --fold.")
    if fold not in manifest.folds:
        folds = ", ".join(map(str, manifest.folds))
        raise UsageError(f"{manifest.name} has no fold {fold}. Choose from: {folds}.")
    return [clip for clip in manifest.clips if clip.fold == fold]


def validation_split(
    clips: Sequence[Clip], *, share: float, seed: int, by_location: bool = True
) -> tuple[list[Clip], list[Clip]]:
    """Divide clips into training and validation: as the dataset does, else `share` of each class.

    For one seed, a smaller share lies inside a larger one. Every class stays in training, so
    validation may lack a class or be empty. `by_location=False` draws single clips, which leaks.
    """
    if not 0 <= share < 1:
        raise UsageError(f"The validation share must be at least 0 and below 1, not {share}.")
    key = _place if by_location else _itself
    held = _own_validation(clips, key) or _draw(_shuffled_groups(clips, key, seed), share)
    return [c for c in clips if key(c) not in held], [c for c in clips if key(c) in held]


def with_folds(manifest: Manifest, count: int = 4) -> Manifest:
    """The same clips in folds 1 to `count` of whole locations, each class spread evenly."""
    if count < 2:
        raise UsageError(f"There must be at least 2 folds, not {count}.")
    groups = _shuffled_groups(manifest.clips, _place, seed=0)
    if len(groups) < count:
        raise DatasetError(
            f"{manifest.name} has too few locations for {count} folds: {len(groups)}. "
            "Add recordings from other places."
        )
    totals = Counter(clip.label for clip in manifest.clips)
    folds: dict[int, Counter[str]] = {number: Counter() for number in range(1, count + 1)}
    fold_of = {}
    # Largest first, so that the small ones can even out what the large ones leave.
    for key, counts in sorted(groups, key=lambda group: -group.counts.total()):
        crowding = (
            (sum(n * has[c] / totals[c] ** 2 for c, n in sorted(counts.items())), has.total(), k)
            for k, has in folds.items()
        )
        fold_of[key] = min(crowding)[-1]
        folds[fold_of[key]].update(counts)
    clips = tuple(clip._replace(fold=fold_of[clip.place]) for clip in manifest.clips)
    return replace(manifest, clips=clips, folds=tuple(folds))


def _itself(clip: Clip) -> Hashable:
    return clip


def _own_validation(clips: Sequence[Clip], key: Callable[[Clip], Hashable]) -> set[Hashable]:
    marked = [clip for clip in clips if clip.split == "validation"]
    if not marked:
        return set()
    held = set(map(key, marked)) - {key(clip) for clip in clips if clip.split != "validation"}
    trained = {clip.label for clip in clips if key(clip) not in held}
    held -= {key(clip) for clip in marked if clip.label not in trained}
    if moved := sum(key(clip) not in held for clip in marked):
        log.warning(
            "Training on %d validation clips: training has their location, or lacks their class.",
            moved,
        )
    return held


def _shuffled_groups(
    clips: Iterable[Clip], key: Callable[[Clip], Hashable], seed: int
) -> list[_Group]:
    """Groups in an order that depends on the seed, but not on the clips' order or their folder."""
    members = defaultdict(list)
    for clip in clips:
        members[key(clip)].append(clip)

    def rank(group: list[Clip]) -> tuple[int, str, str]:
        first = min(f"{_portable_name(c)}\t{c.start}\t{c.end}\t{c.label}" for c in group)
        drawn = xxhash.xxh3_64_intdigest(f"{seed}\t{first}".encode(errors="replace"))
        return drawn, group[0].location, group[0].dataset

    return [
        _Group(key(group[0]), Counter(clip.label for clip in group))
        for group in sorted(members.values(), key=rank)
    ]


def _portable_name(clip: Clip) -> str:
    return os.path.basename(clip.name) if os.path.isabs(clip.name) else clip.name


def _draw(groups: list[_Group], share: float) -> set[Hashable]:
    """Hold out groups one by one, always for the class that has given least.

    `share` decides only when to stop, and that is what nests the draws.
    """
    totals: Counter[str] = Counter()
    for group in groups:
        totals.update(group.counts)
    given: Counter[str] = Counter()
    held: set[Hashable] = set()

    def leaves_half(group: _Group) -> bool:
        return all(2 * (given[c] + n) <= totals[c] for c, n in group.counts.items())

    def may_go(group: _Group) -> bool:
        keeps_classes = all(given[c] + n < totals[c] for c, n in group.counts.items())
        return keeps_classes and group.key not in held

    def share_needed(label: str, group: _Group) -> float:
        # Rounding alone would leave a small dataset with no validation at all.
        if not given[label] and leaves_half(group):
            return 0.0
        return max((given[c] + n / 2) / totals[c] for c, n in group.counts.items())

    stacks: dict[str, list[_Group]] = defaultdict(list)
    for group in sorted(groups, key=leaves_half):
        for label in group.counts:
            stacks[label].append(group)
    turns = [(0.0, label) for label in sorted(stacks)]
    while turns and turns[0][0] < share:
        turn, label = heapq.heappop(turns)
        stack = stacks[label]
        while stack and not may_go(stack[-1]):
            stack.pop()
        if stack:
            needed = share_needed(label, stack[-1])
            if needed <= turn:
                held.add(stack[-1].key)
                given.update(stack[-1].counts)
            heapq.heappush(turns, (max(needed, turn), label))
    return held
