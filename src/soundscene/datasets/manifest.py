"""What every layout becomes: a plain list of labelled clips, usable without touching audio."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

Split = Literal["train", "validation", "test"]
Place = tuple[str, str]

SHARED = ""  # the scope of every location whose table names no other


class Clip(NamedTuple):
    """A labelled recording, or a span of one in seconds. An `end` of None is the file's end."""

    path: str  # absolute
    name: str  # as the dataset spells it, with forward slashes
    label: str
    location: str  # the identifier's `place_key`; without one, its recording's name or a path
    dataset: str  # the scope within which equal locations are one place: usually SHARED
    device: str | None = None
    city: str | None = None
    split: Split | None = None
    fold: int | None = None
    start: float = 0.0
    end: float | None = None
    identifier: str | None = None  # as the table, or a file name in TAU's style, spells it

    @property
    def place(self) -> Place:
        """The group that no split may cut, whichever table or folder the clip comes from."""
        return self.dataset, self.location


class Listing(NamedTuple):
    """What one folder or table gives."""

    clips: list[Clip]
    is_review: bool = False  # then a clip without a label says that its span has no scene
    passed_over: tuple[str, ...] = ()
    by_folders: bool = False  # the labels are no more than the names of folders
    # Of a review:
    has_digests: bool = False
    scenes: frozenset[str] = frozenset()  # every label in it, the model's guesses too
    verdicts: tuple[tuple[Clip, bool], ...] = ()  # a spot check's clips: was the model right?


@dataclass(frozen=True)
class Manifest:
    """The clips of one dataset or of several."""

    clips: tuple[Clip, ...] = field(repr=False)
    name: str
    has_locations: bool = False  # every clip's location is given, not worked out from its file
    has_split: bool = False
    folds: tuple[int, ...] = ()
    official: str | None = None  # the TAU set that this is, complete and unchanged
    passed_over_files: tuple[str, ...] = ()  # in a folder, and neither audio nor labels

    @classmethod
    def of(
        cls, clips: Iterable[Clip], name: str, *, passed_over_files: Iterable[str] = ()
    ) -> "Manifest":
        """A manifest whose flags and folds are read off its clips."""
        clips = tuple(clips)
        return cls(
            clips,
            name,
            has_locations=all(clip.location != clip.path for clip in clips),
            has_split=any(clip.split for clip in clips),
            folds=tuple(sorted({clip.fold for clip in clips if clip.fold is not None})),
            passed_over_files=tuple(passed_over_files),
        )

    @property
    def passed_over(self) -> int:
        return len(self.passed_over_files)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({clip.label for clip in self.clips}))
