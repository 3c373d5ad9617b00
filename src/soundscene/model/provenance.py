"""A model's record of the clips that shaped it, which keeps them out of its evaluation.

It holds digests and times only, so a model folder gives away no path, place or sound.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Self

from pydantic import Field
from xxhash import xxh3_64_hexdigest

from soundscene.audio import file_digest
from soundscene.audio.landmarks import LandmarkIndex
from soundscene.datasets import SHARED, Clip
from soundscene.datasets.manifest import Place
from soundscene.errors import AudioError
from soundscene.examples.example import Example, clips_of, opening_landmarks
from soundscene.files import PathLike
from soundscene.model.spec import Record

Span = tuple[float, float | None]


class ClipSet(Record):
    """A set of clips, known by their files' bytes, their samples, landmarks and places."""

    spans: dict[str, list[Span]] = Field(default_factory=dict)  # by file
    sounds: frozenset[str] = frozenset()
    landmarks: frozenset[str] = frozenset()
    places: frozenset[str] = frozenset()

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        clips, spans, places = clips_of(examples), defaultdict(list), set()
        for clip in clips:
            spans[_file(clip.path)].append((clip.start, clip.end))
            places.update(_place_names(clip))
        return cls(
            spans=spans,
            sounds=frozenset(example.sound for example in examples),
            landmarks=frozenset(e.landmarks for e in examples).union(
                opening_landmarks(clips).values()
            ),
            places=frozenset(places),
        )

    def __or__(self, other: "ClipSet") -> "ClipSet":
        spans = {
            file: list(dict.fromkeys(self.spans.get(file, []) + other.spans.get(file, [])))
            for file in self.spans | other.spans
        }
        landmarks = self.landmarks | other.landmarks
        sounds, places = self.sounds | other.sounds, self.places | other.places
        return ClipSet(spans=spans, sounds=sounds, landmarks=landmarks, places=places)

    def unseen(self, clips: Sequence[Clip]) -> list[Clip]:
        """The `clips` that are not in this set, nor from one of its places."""
        known = {clip.place for clip in clips if not self.places.isdisjoint(_place_names(clip))}
        known |= {clip.place for clip in clips if clip.place not in known and self._holds(clip)}
        return [clip for clip in clips if clip.place not in known]

    def unseen_examples(self, examples: Sequence[Example]) -> list[Example]:
        """Those of `unseen` clips, but for places that hold a copy of a sound in this set."""
        clips = set(self.unseen(clips_of(examples)))
        examples = [example for example in examples if example.clip in clips]
        copied = self.copied_places(clips, ((e.clip, e.sound, e.landmarks) for e in examples))
        return [example for example in examples if example.clip.place not in copied]

    def copied_places(
        self, clips: Collection[Clip], windows: Iterable[tuple[Clip, str, str]]
    ) -> set[Place]:
        """Of `clips`, going by their files' openings and their windows' digests and landmarks."""
        index = LandmarkIndex(self.landmarks if clips else ())
        files = {path for path, opening in opening_landmarks(clips).items() if index.knows(opening)}
        copied = {clip.place for clip in clips if clip.path in files}
        for clip, sound, landmarks in windows:
            if clip.place not in copied and (sound in self.sounds or index.knows(landmarks)):
                copied.add(clip.place)
        return copied

    def _holds(self, clip: Clip) -> bool:
        # A file that cannot be read is reported by whoever tries to decode it.
        with suppress(AudioError):
            return any(
                clip.identifier is None
                or ((end is None or clip.start < end) and (clip.end is None or start < clip.end))
                for start, end in self.spans.get(_file(clip.path), ())
            )
        return False


class Provenance(Record):
    trained: ClipSet = ClipSet()  # changed the weights
    tuned: ClipSet = ClipSet()  # chose the epoch, the members or the calibration
    adapted: ClipSet = ClipSet()  # set the equaliser
    # By `clip_key`: a row of logits and then novelty for each window, from one member as it was
    # without that clip's place. Calibration and the choice of an ensemble's members rest on these.
    held_out: dict[str, list[list[float]]] = Field(default_factory=dict)

    @property
    def in_any_way(self) -> ClipSet:
        return self.trained | self.tuned | self.adapted

    def __or__(self, other: "Provenance") -> "Provenance":
        """This member's record, with the clips of another too."""
        names = ("trained", "tuned", "adapted")
        both = {name: getattr(self, name) | getattr(other, name) for name in names}
        return self.model_copy(update=both)

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()


def clip_key(clip: Clip) -> str:
    return _digest(f"{_file(clip.path)} {clip.start} {clip.end}")


def _place_names(clip: Clip) -> set[str]:
    """A place that was merged with another also answers to the clip's own identifier."""
    scope = "" if clip.dataset == SHARED else f"{clip.dataset}\0"
    return {_digest(scope + name) for name in (clip.location, clip.identifier) if name}


def _file(path: PathLike) -> str:
    return file_digest(path)[:16]


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="surrogateescape"))
