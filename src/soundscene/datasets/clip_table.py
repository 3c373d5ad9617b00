"""Clips from a table: a user's own, a published set's, or a reviewed timeline."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from soundscene.datasets import tau
from soundscene.datasets.cells import parse_fold, parse_split, parse_yes
from soundscene.datasets.file_column import file_names, starts_with_audio_name
from soundscene.datasets.frames import Frame, read_frame
from soundscene.datasets.labels import label_key, place_key, respellings
from soundscene.datasets.locating import Locator
from soundscene.datasets.manifest import SHARED, Clip, Listing
from soundscene.datasets.paths import absolute_paths
from soundscene.datasets.project_files import check_has_all_answers
from soundscene.datasets.setup_lists import SETUP_FOLDER, Setup, read_setup
from soundscene.datasets.spans import SPAN_COLUMNS, read_spans
from soundscene.datasets.spot_check import parse_verdict
from soundscene.datasets.table import Table, Value, heading_key, read_table
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)

COLUMNS = {
    "file": (
        *("file", "filename", "path", "file_path", "audio", "audio_file", "audio_path"),
        *("audio_filename", "slice_file_name", "fname"),
    ),
    "label": ("label", "scene_label", "scene", "class", "class_name", "category", "labels"),
    "identifier": (
        *("identifier", "location", "location_id", "site"),
        *("src_file", "source_file", "fsID"),
    ),
    "identifier_scope": ("identifier_scope",),
    "device": ("device", "source_label", "recorder"),
    "city": ("city",),
    "split": ("split", "subset", "set"),
    "fold": ("fold",),
    **SPAN_COLUMNS,
    "reviewed": ("reviewed",),
}
REVIEW_COLUMNS = ("digest", "spot_check")  # In other tables, these may mean anything.

_STRUCTURED = re.compile(r"""\[\s*[{"'\]]|\{\s*["']""")


class Origins(NamedTuple):
    """Columns of `Clip`."""

    locations: list[str]
    devices: list[str | None]
    cities: list[str | None]
    identifiers: list[str | None]


def read_labelled_files(path: Path, *, text: str | None = None) -> Table:
    """A table with a file and a label column. With only those two it needs no header."""
    # The third column of TUT 2017's table names the recording.
    then = ["identifier"] if path.name.casefold() == "meta.txt" else []
    required, headerless = ("file", "label"), starts_with_audio_name
    return read_table(path, COLUMNS, required=required, headerless=headerless, then=then, text=text)


def read_clip_table(path: Path, locator: Locator | None = None) -> Listing:
    """`locator` finds the audio of a review that names it by its digest."""
    root = path.absolute().parent.resolve()
    setup = read_setup(root) if path.stem.casefold() == "meta" else Setup({}, {})
    if root.name == SETUP_FOLDER:
        root = root.parent
    table = read_labelled_files(path)
    check_has_all_answers(path, table.header)
    return _listing(table, root, setup, locator)


def read_clip_frame(frame: Frame) -> Listing:
    """Its files are named from the working folder."""
    table = read_frame(frame, COLUMNS, required=("file", "label"))
    return _listing(table, Path.cwd(), Setup({}, {}), None)


def _listing(table: Table, root: Path, setup: Setup, locator: Locator | None) -> Listing:
    whole = _with_review_columns(table)
    table, is_review = _without_guesses(whole), "reviewed" in whole.columns
    has_digests = "digest" in table.columns
    if not table.rows:
        if is_review:
            return Listing([], is_review, has_digests=has_digests)
        raise DatasetError(f"{table.path} has a header but no rows.")
    names, labels = file_names(table), table.cells("label") if is_review else table.filled("label")
    _refuse_lists(table, labels)
    paths = absolute_paths(names, root)
    if has_digests:
        paths = (locator or Locator(list)).paths(table, names, paths)
    locations, devices, cities, identifiers = origins(
        paths, root, *(_tidy(table.cells(role)) for role in ("identifier", "device", "city"))
    )
    columns = (paths, names, labels, locations, _scopes(table, identifiers), devices, cities)
    splits = _sides(table, "split", parse_split, names, setup.splits)
    folds = _sides(table, "fold", parse_fold, names, setup.folds)
    rows = zip(*columns, splits, folds, *_spans(table), identifiers, strict=True)
    clips = list(map(Clip._make, rows))
    if not is_review:
        if len(set(paths)) < len(paths):
            _refuse_two_labels(table, clips)
        return Listing(clips)
    drawn = zip(clips, table.parsed("spot_check", parse_verdict), strict=True)
    verdicts = tuple((clip, right) for clip, right in drawn if right is not None)
    scenes = frozenset(whole.cells("label"))
    return Listing(clips, is_review, has_digests=has_digests, scenes=scenes, verdicts=verdicts)


def origins(
    paths: Sequence[str],
    root: Path,
    identifiers: Sequence[str],
    devices: Sequence[str],
    cities: Sequence[str],
) -> Origins:
    """What is not given is taken from TAU's file names where they are used."""
    if named := tau.locations_and_devices(paths):
        places = list(map(itemgetter(0), named))
        city_of = {place: place.split("-")[0] for place in set(places)}
        identifiers = _filled_from(identifiers, places)
        devices = _filled_from(devices, map(itemgetter(1), named))
        cities = _filled_from(cities, map(city_of.__getitem__, places))
    if any(identifiers) and (blank := identifiers.count("")):
        log.warning("%d clips in %s have no identifier.", blank, root)
    keys = {identifier: place_key(identifier) for identifier in set(identifiers)}
    locations = _filled_from(list(map(keys.__getitem__, identifiers)), paths)
    return Origins(locations, *map(_or_none, (devices, cities, identifiers)))


def _or_none(cells: Sequence[str]) -> list[str | None]:
    return list(cells) if all(cells) else [cell or None for cell in cells]


def _scopes(table: Table, identifiers: Sequence[str | None]) -> list[str]:
    if "identifier_scope" not in table.columns:
        return [SHARED] * len(identifiers)
    rows = zip(table.cells("identifier_scope"), identifiers, strict=True)
    return [place_key(scope) if identifier else SHARED for scope, identifier in rows]


def _filled_from(given: Sequence[str], otherwise: Iterable[str]) -> list[str]:
    if all(given):
        return list(given)
    if not any(given):
        return list(otherwise)
    return [cell or other for cell, other in zip(given, otherwise, strict=True)]


def _with_review_columns(table: Table) -> Table:
    keys = list(map(heading_key, table.header)) if "reviewed" in table.columns else []
    found = {role: keys.index(key) for role in REVIEW_COLUMNS if (key := heading_key(role)) in keys}
    return replace(table, columns={**table.columns, **found})


def _without_guesses(table: Table) -> Table:
    if "reviewed" not in table.columns:
        if {"confidence", "status"} <= set(map(heading_key, table.header)):
            raise DatasetError(
                f"{table.path} holds a model's own guesses. Add a column named reviewed, "
                "with yes in each row whose label a person has checked."
            )
        return table
    # Silence is the one thing that a review can confirm without a label.
    rows = zip(table.parsed("reviewed", parse_yes), table.cells("label"), table.rows, strict=True)
    reviewed = table.where([yes and (label or _says_silent(row)) for yes, label, row in rows])
    log.info("%s: %d of %d rows are reviewed.", table.path, len(reviewed.rows), len(table.rows))
    return reviewed


def _says_silent(row: Sequence[str]) -> bool:
    return any(cell.strip().casefold() == "silent" for cell in row)


def _tidy(cells: list[str]) -> list[str]:
    # Counting is for the rare table in which a spelling must change.
    changes = respellings(set(cells), place_key) and respellings(cells, place_key)
    return [changes.get(cell, cell) for cell in cells] if changes else cells


def _sides(
    table: Table,
    role: str,
    parse: Callable[[str], Value],
    names: list[str],
    listed: Mapping[str, Value],
) -> list[Value | None]:
    if role in table.columns or not listed:
        return table.parsed(role, parse)
    sides = list(map(listed.get, names))
    if all(side is None for side in sides):
        raise DatasetError(
            f"{table.path} shares no file name with the lists in {SETUP_FOLDER}, such as "
            f"{next(iter(listed))}. Spell them alike, or remove that folder."
        )
    return sides


def _spans(table: Table) -> tuple[list[float], list[float | None]]:
    # UrbanSound8K's times say where in its source a slice lay, and not what to read of the slice.
    is_slices = _heading(table, "file") == "slicefilename"
    return read_spans(replace(table, columns={}) if is_slices else table)


def _heading(table: Table, role: str) -> str:
    return heading_key(table.header[table.columns[role]]) if table.header else ""


def _refuse_lists(table: Table, labels: list[str]) -> None:
    is_plural = _heading(table, "label") == "labels"
    for label in dict.fromkeys(labels):
        if _STRUCTURED.match(label):
            raise table.error(
                labels.index(label),
                f"the label {label[:40]!r} is a list or JSON, as Label Studio exports. "
                "Give each span a row of its own, with start, end and one plain label.",
            )
        if is_plural and re.search("[,;|]", label):
            raise table.error(
                labels.index(label),
                f"the clip has several labels ({label[:60]}), but a scene classifier learns one "
                "for each clip. Choose one for each row, in a column named label.",
            )


def _refuse_two_labels(table: Table, clips: list[Clip]) -> None:
    first_rows: dict[tuple[str, float, float | None], int] = {}
    for row, clip in enumerate(clips):
        first = first_rows.setdefault((clip.path, clip.start, clip.end), row)
        if first != row and label_key(clips[first].label) != label_key(clip.label):
            raise table.error(
                row,
                f"{clip.name} is {clip.label!r} here and {clips[first].label!r} in row "
                f"{table.lines[first]}. Keep one, or give each a start and an end.",
            )
