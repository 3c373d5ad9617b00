"""What every layout becomes: a plain list of labelled clips, usable without touching audio."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

Split = Literal["train", "validation", "test"]
Place = tuple[str, str]


class Clip(NamedTuple):
    """A labelled recording, or a span of one in seconds. An `end` of None is the file's end."""

    path: str  # absolute
    name: str  # as the dataset spells it, with forward slashes
    label: str
    location: str  # the identifier; without one, the file's path
    dataset: str  # "tau" for every TAU set, since they share locations; else the root folder
    device: str | None = None
    city: str | None = None
    split: Split | None = None
    fold: int | None = None
    start: float = 0.0
    end: float | None = None

    @property
    def place(self) -> Place:
        """The group that no split may cut. Unrelated datasets may use the same identifiers."""
        return self.dataset, self.location


@dataclass(frozen=True)
class Manifest:
    """The clips of one dataset or of several."""

    clips: tuple[Clip, ...] = field(repr=False)
    name: str
    has_locations: bool = False  # every clip's location is known, not taken to be its file
    has_split: bool = False
    folds: tuple[int, ...] = ()
    official: str | None = None  # the TAU set that this is, complete and unchanged
    passed_over: int = 0  # files in a folder that are neither audio nor labels

    @classmethod
    def of(cls, clips: Iterable[Clip], name: str, *, passed_over: int = 0) -> "Manifest":
        """A manifest whose flags and folds are read off its clips."""
        clips = tuple(clips)
        return cls(
            clips,
            name,
            has_locations=all(clip.location != clip.path for clip in clips),
            has_split=any(clip.split for clip in clips),
            folds=tuple(sorted({clip.fold for clip in clips if clip.fold is not None})),
            passed_over=passed_over,
        )

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({clip.label for clip in self.clips}))
