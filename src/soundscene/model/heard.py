"""A model's memory of the clips that shaped it, which keeps them out of its evaluation.

It holds digests only, so a model folder does not give away paths or the names of places.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field
from xxhash import xxh3_64_hexdigest

from soundscene.audio import Window, file_digest, is_audio_name
from soundscene.datasets import Clip
from soundscene.errors import AudioError
from soundscene.files import PathLike
from soundscene.model.spec import Record

Span = tuple[float, float | None]


def sound_digest(window: Window) -> str:
    """The same for the same samples, whatever file they come from."""
    return xxh3_64_hexdigest(window.samples.tobytes(), seed=window.sample_rate)


class Clips(Record):
    """A set of clips, known by their files' bytes, their samples and their locations."""

    spans: dict[str, list[Span]] = Field(default_factory=dict)  # by file
    sounds: frozenset[str] = frozenset()
    locations: dict[str, frozenset[str]] = Field(default_factory=dict)  # by dataset

    @classmethod
    def of(cls, clips: Iterable[Clip], sounds: Iterable[str]) -> Self:
        spans, locations = defaultdict(list), defaultdict(set)
        for clip in clips:
            spans[_file(clip.path)].append((clip.start, clip.end))
            locations[_digest(clip.dataset)].add(_digest(clip.location))
        return cls.model_validate({"spans": spans, "sounds": sounds, "locations": locations})

    def __or__(self, other: "Clips") -> "Clips":
        spans = {
            file: list(dict.fromkeys(self.spans.get(file, []) + other.spans.get(file, [])))
            for file in self.spans | other.spans
        }
        none: frozenset[str] = frozenset()
        locations = {
            dataset: self.locations.get(dataset, none) | other.locations.get(dataset, none)
            for dataset in self.locations | other.locations
        }
        return Clips(spans=spans, sounds=self.sounds | other.sounds, locations=locations)

    def strangers(self, clips: Sequence[Clip], dataset: Iterable[Clip]) -> list[Clip]:
        """The `clips` that are not in this set, nor from one of its locations.

        A location's name counts only in the same dataset: one at the same path, or one that holds
        a known file, either in `dataset` under such a name or in the same folder as one of `clips`.
        """
        names = frozenset[str]().union(*self.locations.values())
        suspects = {clip.place for clip in clips if _digest(clip.location) in names}
        known = {p for p in suspects if _digest(p[1]) in self.locations.get(_digest(p[0]), ())}
        if suspects := suspects - known:
            copies: set[str] = set()
            for clip in dataset:
                if clip.dataset not in copies and clip.place in suspects and self._holds(clip):
                    copies.add(clip.dataset)
            folders = {(c.dataset, os.path.dirname(c.path)) for c in clips if c.place in suspects}
            copies |= {name for name, f in folders if name not in copies and self._has_file_in(f)}
            known |= {place for place in suspects if place[0] in copies}
        known |= {clip.place for clip in clips if clip.place not in known and self._holds(clip)}
        return [clip for clip in clips if clip.place not in known]

    def _has_file_in(self, folder: str) -> bool:
        for path in filter(is_audio_name, Path(folder).glob("*")):
            with suppress(AudioError):
                if _file(path) in self.spans:
                    return True
        return False

    def _holds(self, clip: Clip) -> bool:
        # A file that cannot be read is reported by whoever tries to hear it.
        with suppress(AudioError):
            file_is_location = clip.location == clip.path
            return any(
                file_is_location
                or ((end is None or clip.start < end) and (clip.end is None or start < clip.end))
                for start, end in self.spans.get(_file(clip.path), ())
            )
        return False


class Heard(Record):
    trained: Clips = Clips()  # changed the weights
    tuned: Clips = Clips()  # chose the epoch, the members or the calibration
    # One network's logits and novelty for each clip that it was calibrated on, by `clip_key`.
    # They stay held-out evidence for ensembles after it has been retrained on those clips.
    held_out: dict[str, list[float]] = Field(default_factory=dict)

    @property
    def in_any_way(self) -> Clips:
        return self.trained | self.tuned

    def __or__(self, other: "Heard") -> "Heard":
        return Heard(trained=self.trained | other.trained, tuned=self.tuned | other.tuned)

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


def clip_key(clip: Clip) -> str:
    return _digest(f"{_file(clip.path)} {clip.start} {clip.end}")


def _file(path: PathLike) -> str:
    return file_digest(path)[:16]


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="surrogateescape"))
