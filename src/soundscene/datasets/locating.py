"""Find the recording that a row names by its digest, wherever the table and the audio have gone."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from operator import eq

from soundscene.audio import file_digest
from soundscene.datasets.last_seen import last_seen
from soundscene.datasets.paths import composed
from soundscene.datasets.table import Table
from soundscene.errors import AudioError
from soundscene.files import stamp

Row = tuple[str, str, str | None]  # a name, the path that it leads to, and a digest


class Locator:
    """Looks among the recordings that a command was given, which are listed only if need be.

    With `prefer_given`, one of those goes before a copy that lies where the table says.
    """

    def __init__(self, given: Callable[[], Iterable[str]], *, prefer_given: bool = False) -> None:
        self._list, self._prefer_given = given, prefer_given

    def paths(self, table: Table, names: Sequence[str], paths: Sequence[str]) -> list[str]:
        """`paths` is where the table's `names` lead. A row without a digest keeps its own."""
        rows = list(zip(names, paths, table.parsed("digest", _parse_digest), strict=True))
        found = {}
        for row in dict.fromkeys(rows):
            name, path, digest = row
            found[row] = self._find(name, path, digest) if digest else path
            if not found[row]:
                other = f" {path} is another recording, or was changed." * os.path.exists(path)
                raise table.error(
                    rows.index(row),
                    f"the recording {name} cannot be found.{other} Name it, or its folder, in the "
                    "same command, or delete its rows.",
                )
        _refuse_copied_digests(table, rows, found)
        return [found[row] for row in rows]

    def _find(self, name: str, path: str, digest: str) -> str:
        is_there = _has_digest(path, digest)
        if is_there and not (self._prefer_given and _place(path) not in self._given):
            return path
        copy = path if is_there else last_seen(digest) or ""
        copy = copy if _has_digest(copy, digest) else ""
        candidates = self._candidates(name, copy)
        return next((file for file in candidates if _has_digest(file, digest)), _place(copy))

    def _candidates(self, name: str, copy: str) -> Iterator[str]:
        """The likeliest first, because each has to be read whole."""
        parts = composed(name).split("/")[::-1]

        def likeness(file: str) -> tuple[int, bool]:
            own = composed(file).split(os.sep)[::-1]
            return sum(takewhile(bool, map(eq, parts, own))), file == _place(copy)

        yield from sorted(self._by_name.get(parts[0], ()), key=likeness, reverse=True)
        size = stamp(copy)[:1]
        yield from (file for file in self._given if not size or stamp(file)[:1] == size)

    @cached_property
    def _given(self) -> dict[str, None]:
        return dict.fromkeys(map(_place, self._list()))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in self._given:
            files[composed(os.path.basename(file))].append(file)
        return files


def _refuse_copied_digests(table: Table, rows: list[Row], found: Mapping[Row, str]) -> None:
    """A row that was copied, and given another file, still has the digest of its original."""
    originals = {row[2]: row[0] for row, file in found.items() if row[2] and file == row[1]}
    for (name, path, digest), file in found.items():
        is_elsewhere = file != path and os.path.isfile(path)
        if digest and digest in originals and is_elsewhere and not _has_digest(path, digest):
            raise table.error(
                rows.index((name, path, digest)),
                f"{name} has the digest of {originals[digest]}. Empty that cell, or correct "
                "the name.",
            )


def _place(file: str) -> str:
    """As a `Clip` spells it."""
    folder, name = os.path.split(file)
    return file and os.path.join(os.path.realpath(folder), name)


def _has_digest(file: str, digest: str) -> bool:
    try:
        return bool(file) and file_digest(file) == digest
    except AudioError:
        return False


def _parse_digest(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", text.lower()):
        raise ValueError(
            "is not 32 hexadecimal digits. Copy it from another row of that recording, or leave "
            "it empty and give the recording's path."
        )
    return text.lower()
