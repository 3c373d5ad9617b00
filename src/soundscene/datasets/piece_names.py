"""What file names tell of the recording that a file was cut from, and of when it began."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from soundscene.audio.named_time import named_time
from soundscene.datasets.labels import label_key, place_key

_DATE_AT_END = re.compile(
    r"(?<!\d)((19|20)\d\d([-_.]?[01]\d([-_.]?[0-3]\d)?)?|[12]\d(0\d|1[0-2])[0-3]\d"
    r"|[0-3]\d[-_.][0-3]\d([-_.]\d\d)?)$"
)
_SPAN = re.compile(r"(.+?)[-_ ]+(\d+(?:\.\d+)?)m?s?[-_](\d+(?:\.\d+)?)\D*")
_COUNTED = re.compile(r"(.+?)[-_. (]+([^\W\d_]*)(\d+)\D*")
_WORDS_AT_END = re.compile(r"([-_. ]\d*[^\W\d_][^\W_]*)+$")
_SAID_TO_BE_PIECE = re.compile(
    r"(.+?)(?:[-_. (]+|(?<=\d))(?:part|pt|piece|seg|segment|chunk|slice)[-_ ]?(\d+)\D*",
    re.IGNORECASE,
)


class _PieceName(NamedTuple):
    path: str
    label: str
    stem: str  # the name before the piece's number
    number: float
    certain: bool  # the name says that this is a piece


def start_in_name(path: str) -> tuple[str, datetime] | None:
    """The file's name without its date and time, and that time."""
    # Without seconds, it may as well be a day's counter: 20240501_0001.
    if not (named := named_time(_name(path))) or not named.has_seconds:
        return None
    return named.before + named.after, named.time.replace(tzinfo=named.time.tzinfo or UTC)


def recordings_by_name(labels: Mapping[str, str]) -> dict[str, str]:
    """The location of each file that is named as a piece, from each file's label.

    It is the recording's name, which then works as an identifier. Where folders reuse one name
    for different recordings, it is the path of the first piece in the folder.
    """
    families, reused = _families(_pieces(labels))
    # `a001` is a recording because its class also has an `a005`. `clip` and `park` stand alone.
    counted = [family for family in families if _may_be_recording(family, reused)]
    rivals = Counter((family[0].label, _shape(family[0].stem)) for family in counted)
    shapes = {shape for (_, shape), count in rivals.items() if count > 1}
    numbers = Counter((piece.label, piece.number) for family in counted for piece in family)

    def is_recording(family: list[_PieceName]) -> bool:
        if any(map(str.isdecimal, family[0].stem)):
            return _shape(family[0].stem) in shapes
        return len(family) > 1 and any(numbers[piece.label, piece.number] > 1 for piece in family)

    certain = [family for family in families if all(piece.certain for piece in family)]
    if len(families) == 1 and len({piece.label for piece in families[0]}) > 1:
        certain = []  # as likely a way to name every file as one recording of every scene
    return {
        piece.path: min(family).path if piece.stem in reused else piece.stem
        for family in (*certain, *filter(is_recording, counted))
        for piece in family
    }


def _pieces(labels: Mapping[str, str]) -> list[_PieceName]:
    names = {path: _name(path) for path in labels if not _ends_in_time(path)}
    spans = {path: found for path, name in names.items() if (found := _SPAN.fullmatch(name))}
    # Two numbers are a start and an end if most names agree on the length between them.
    lengths = Counter(round(float(found[3]) - float(found[2]), 3) for found in spans.values())
    starts = {float(found[2]) for found in spans.values()}
    are_spans = len(starts) > 1 and any(n > len(spans) / 2 and s > 0 for s, n in lengths.items())
    ending = _shared_ending(names.values())
    pieces = []
    for path, name in names.items():
        span = spans.get(path) if are_spans else None
        span = span if span and float(span[3]) > float(span[2]) else None
        if found := span or _SAID_TO_BE_PIECE.fullmatch(name):
            stem, number, certain = found[1], found[2], True
        elif found := _COUNTED.fullmatch(name.removesuffix(ending)) or _COUNTED.fullmatch(name):
            stem, number, certain = found[1], found[3], False
            if stem.isdecimal() and found[2]:
                continue  # in `003_a001`, either number may be the piece's
        else:
            continue
        if label_key(stem) != label_key(labels[path]):
            pieces.append(_PieceName(path, labels[path], place_key(stem), float(number), certain))
    return pieces


def _shared_ending(names: Iterable[str]) -> str:
    """Words that end every name, such as `_16k`, and so count nothing."""
    endings = {found[0] if (found := _WORDS_AT_END.search(name)) else "" for name in names}
    return endings.pop() if len(endings) == 1 else ""


def _families(pieces: list[_PieceName]) -> tuple[list[list[_PieceName]], set[str]]:
    """The pieces by stem, and the stems whose numbers recur in another folder."""
    folders = defaultdict(set)
    for piece in pieces:
        folders[piece.stem, piece.number].add(os.path.dirname(piece.path))
    reused = {stem for (stem, _), where in folders.items() if len(where) > 1}
    families = defaultdict(list)
    for piece in pieces:
        families[piece.stem, piece.stem in reused and os.path.dirname(piece.path)].append(piece)
    return list(families.values()), reused


def _may_be_recording(family: Iterable[_PieceName], reused: set[str]) -> bool:
    """Not where the number counts a collection's files: across classes, or through a day."""
    first, *others = family
    if not first.label or any(piece.label != first.label for piece in others):
        return False
    is_numbered = any(map(str.isdecimal, first.stem))
    is_day = _DATE_AT_END.search(first.stem) and not named_time(first.stem)
    return not is_day and (is_numbered or first.stem not in reused)


def _ends_in_time(path: str) -> bool:
    """Whether the name's last number is part of a date and time."""
    named = named_time(_name(path))
    return named is not None and not any(map(str.isdecimal, named.after))


def _shape(stem: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", stem))


def _name(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
