"""Clips from a table: a user's own, a TAU `meta.csv`, or a reviewed timeline."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from soundscene.audio import is_audio_name
from soundscene.datasets import tau
from soundscene.datasets.cells import parse_fold, parse_split, parse_yes, seconds_parser
from soundscene.datasets.labels import label_key, respellings
from soundscene.datasets.manifest import Clip, Split
from soundscene.datasets.paths import absolute_paths
from soundscene.datasets.table import Row, Table, heading_key, read_table
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)

COLUMNS = {
    "file": ("file", "filename", "path", "file_path", "audio", "audio_file", "audio_path"),
    "label": ("label", "scene_label", "scene", "class", "class_name", "category"),
    "identifier": ("identifier", "location", "location_id", "site"),
    "device": ("device", "source_label", "recorder"),
    "city": ("city",),
    "split": ("split", "subset", "set"),
    "fold": ("fold",),
    "start": ("start", "start_s", "start_seconds", "start_time", "start_time_s", "onset", "begin"),
    "end": ("end", "end_s", "end_seconds", "end_time", "end_time_s", "offset", "stop"),
    "reviewed": ("reviewed",),
}


def read_labelled_files(path: Path, *, text: str | None = None) -> Table:
    """A table with a file and a label column. With only those two it needs no header."""
    required = ("file", "label")
    return read_table(path, COLUMNS, required=required, headerless=_names_audio, text=text)


def _names_audio(row: Row) -> bool:
    return is_audio_name(row[0].strip())


def file_names(table: Table) -> list[str]:
    """The file column, with forward slashes."""
    names = [name.replace("\\", "/") for name in table.filled("file")]
    if "\0" in "".join(names):
        row = next(row for row, name in enumerate(names) if "\0" in name)
        raise table.error(row, "the file name holds a NUL character. Type it again.")
    return names


def read_clip_table(path: Path) -> list[Clip]:
    root = path.absolute().parent.resolve()
    listed = tau.read_split(root) if path.stem.casefold() == "meta" else {}
    if root.name == tau.SETUP_FOLDER:
        root = root.parent
    table = _without_guesses(read_labelled_files(path))
    if not table.rows:
        raise DatasetError(f"{path} has a header but no rows.")
    names, labels = file_names(table), table.filled("label")
    paths = absolute_paths(names, root)
    dataset, locations, devices, cities = origins(
        paths, root, *(_tidy(table.cells(role)) for role in ("identifier", "device", "city"))
    )
    columns = (paths, names, labels, locations, [dataset] * len(names), devices, cities)
    sides = (_splits(table, names, listed), table.parsed("fold", parse_fold))
    clips = list(map(Clip._make, zip(*columns, *sides, *_spans(table), strict=True)))
    if len(set(paths)) < len(paths):
        _refuse_two_labels(table, clips)
    return clips


def origins(
    paths: Sequence[str],
    root: Path,
    locations: Sequence[str],
    devices: Sequence[str],
    cities: Sequence[str],
) -> tuple[str, list[str], list[str | None], list[str | None]]:
    """The dataset's identity, and each file's location, device and city.

    What is not given is taken from TAU's file names where they are used.
    """
    dataset = str(root)
    if named := tau.locations_and_devices(paths):
        city_of = {place: place.split("-")[0] for place in {place for place, _ in named}}
        dataset = "tau" if tau.CITIES.issuperset(city_of.values()) else dataset
        locations = _or(locations, (place for place, _ in named))
        devices = _or(devices, (device for _, device in named))
        cities = _or(cities, (city_of[place] for place, _ in named))
    if any(locations) and (blank := locations.count("")):
        log.warning("%d clips in %s have no location: each file is taken for one.", blank, root)
    return dataset, _or(locations, paths), [d or None for d in devices], [c or None for c in cities]


def _or(given: Sequence[str], otherwise: Iterable[str]) -> list[str]:
    if all(given):
        return list(given)
    return [cell or other for cell, other in zip(given, otherwise, strict=True)]


def _without_guesses(table: Table) -> Table:
    if "reviewed" not in table.columns:
        if {"confidence", "status"} <= set(map(heading_key, table.header)):
            raise DatasetError(
                f"{table.path} holds a model's own guesses. Add a column named reviewed, "
                "with yes in each row whose label a person has checked."
            )
        return table
    rows = zip(table.parsed("reviewed", parse_yes), table.cells("label"), strict=True)
    reviewed = table.where([yes and label for yes, label in rows])
    if not reviewed.rows:
        raise DatasetError(
            f"{table.path} has no reviewed row with a label. "
            "Write yes under reviewed in each row whose label a person has checked."
        )
    log.info("%s: %d of %d rows are reviewed.", table.path, len(reviewed.rows), len(table.rows))
    return reviewed


def _tidy(cells: list[str]) -> list[str]:
    changes = respellings(filter(None, cells))
    return [changes.get(cell, cell) for cell in cells] if changes else cells


def _splits(table: Table, names: list[str], listed: Mapping[str, Split]) -> list[Split | None]:
    if "split" in table.columns or not listed:
        return table.parsed("split", parse_split)
    splits = list(map(listed.get, names))
    if not any(splits):
        raise DatasetError(
            f"{table.path} shares no file name with the lists in {tau.SETUP_FOLDER}, such as "
            f"{next(iter(listed))}. Spell them alike, or remove that folder."
        )
    return splits


def _spans(table: Table) -> tuple[list[float], list[float | None]]:
    seconds = seconds_parser(table, "start", "end")
    starts = [start or 0.0 for start in table.parsed("start", seconds)]
    ends = table.parsed("end", seconds)
    for row, end in enumerate(ends):
        if end is not None and end <= starts[row]:
            raise table.error(
                row, f"the end, {end:g} s, is not after the start, {starts[row]:g} s."
            )
    return starts, ends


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
