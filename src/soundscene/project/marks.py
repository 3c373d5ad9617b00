"""What a person has said of spans of time, and how a later word overrules an earlier one."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from soundscene.audio import MIN_SECONDS
from soundscene.datasets.labels import label_key
from soundscene.errors import UsageError

LONGEST_NAME = 80
TOUCH_SECONDS = 0.01

Verdict = Literal["", "right", "wrong"]


class Mark(NamedTuple):
    """One row of `labels.csv`. Without a label it is `silent` (no scene) or `unsure`."""

    digest: str  # of the recording; empty in a row, written by hand, whose file is not known
    file: str
    start: float
    end: float  # infinite for the file's end
    label: str = ""
    status: str = "ok"
    reviewed: bool = True
    spot_check: Verdict = ""  # what the model had said, if the span was drawn at random
    notes: tuple[tuple[str, str], ...] = ()  # the cells of a person's own columns

    @property
    def identity(self) -> tuple[object, ...]:
        """What a spreadsheet leaves as it is, unless someone edits the row."""
        return *self.stretch, self.label, self.reviewed, self.spot_check

    @property
    def stretch(self) -> tuple[str, float, float]:
        return self.digest or self.file, self.start, self.end

    def overlaps(self, other: "Mark") -> bool:
        shared = min(self.end, other.end) - max(self.start, other.start)
        return shared > TOUCH_SECONDS and self.stretch[0] == other.stretch[0]


def without(marks: Iterable[Mark], span: Mark) -> list[Mark]:
    """What is left of `marks` outside `span`. A verdict stays with the first piece of its row."""
    kept = []
    for mark in marks:
        if not (mark.reviewed and mark.overlaps(span)):
            kept.append(mark)
            continue
        pieces = mark._replace(end=span.start), mark._replace(start=span.end)
        left = [piece for piece in pieces if piece.end - piece.start >= MIN_SECONDS]
        kept += [*left[:1], *(piece._replace(spot_check="") for piece in left[1:])]
    return kept


def with_mark(marks: Sequence[Mark], new: Mark) -> list[Mark]:
    """`new` overrules what it overlaps, but not a verdict: correcting a miss must not hide it."""
    pieces = [new]
    for old in (mark for mark in marks if mark.reviewed and mark.overlaps(new)):
        if (old.spot_check or old.notes) and not without([old], new):
            span = new._replace(start=max(old.start, new.start), end=min(old.end, new.end))
            kept = span._replace(spot_check=old.spot_check or new.spot_check, notes=old.notes)
            pieces = [*without(pieces, span), kept]
    return [*without(marks, new), *sorted(pieces, key=lambda piece: piece.start)]


def contradiction(marks: Iterable[Mark]) -> tuple[Mark, Mark] | None:
    """Two rows that give the same time different labels, as only an edit by hand can."""
    running: list[Mark] = []
    for mark in sorted(m for m in marks if m.reviewed and m.digest and m.status != "unsure"):
        running = [other for other in running if other.overlaps(mark)]
        if other := next((other for other in running if other.label != mark.label), None):
            return other, mark
        running.append(mark)
    return None


def checked_name(scene: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", scene).split()) if isinstance(scene, str) else ""
    if not label_key(name) or len(name) > LONGEST_NAME or name[0] in "[{" or "\0" in name:
        raise UsageError(
            f"{scene!r:.100} cannot name a scene. Give a word or a few, of up to {LONGEST_NAME} "
            "characters, with no bracket first."
        )
    return name


def seconds_text(seconds: float) -> str:
    return f"{seconds:.3f}" if math.isfinite(seconds) else ""
