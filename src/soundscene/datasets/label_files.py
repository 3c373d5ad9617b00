"""Clips from Audacity label files and Raven selection tables that lie beside their recordings."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from soundscene.datasets.cells import seconds_parser
from soundscene.datasets.guesses import is_guess
from soundscene.datasets.manifest import SHARED, Clip
from soundscene.datasets.paths import absolute_paths, composed
from soundscene.datasets.table import Table, numbered_lines, read_beginning, read_table, read_text
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)

RAVEN_COLUMNS = {
    "begin time": ("Begin Time (s)", "Begin Time"),
    "end time": ("End Time (s)", "End Time"),
    "annotation": (
        *("Annotation", "Annotations", "Label", "Scene", "Class", "Category"),
        *("Tags", "Tag", "Type", "Sound Type", "Common Name", "Species"),
    ),
    "file": ("Begin Path", "Begin File"),
    "file offset": ("File Offset (s)",),
}

_RAVEN = re.compile(r"begin[ _]*time[ _]*\(s\)", re.IGNORECASE)
_TIME = r'"?\d[\d.,:]{0,20}"?'
_AUDACITY = re.compile(rf"\s*{_TIME} *\t *{_TIME} *(\t|\r|$)", re.MULTILINE)
_TYPED = re.compile(rf"\s*{_TIME}[ \t]+{_TIME}[ \t]+[^\d\s]")
_SAVED_AGAIN = re.compile(rf"(^|\r){_TIME}([\t;,]){_TIME}\2[^\d\s]", re.MULTILINE)
# Between commas, a time has no decimal comma unless it is quoted.
_CELL = r'(?:\d[\d.:]*|"[\d.,:]+"|\d+,\d+(?=;))'
_AS_CSV = re.compile(
    rf'(?P<start>{_CELL})([;,])(?P<end>{_CELL})\2(?P<label>".*"|(?!\d)(?:(?!\2).)*)\2*'
)
_NO_SPAN = re.compile(r"\s*(\\.*|#[^\t]*)\s*")
_TRACK_SUFFIX = re.compile(r"[_ -]labels?$")


class _LabelledSpan(NamedTuple):
    file: str  # absolute
    start: float
    end: float
    label: str


def is_label_file(path: Path, *, has_recording: bool = True) -> bool:
    """Whether this begins as a label file does, and is not, say, field notes.

    Notes may begin with two numbers as well, so looser forms count only beside a recording.
    """
    if path.suffix.lower() != ".txt":
        return False
    beginning = read_beginning(path)
    typed = has_recording and (_TYPED.match(beginning) or _SAVED_AGAIN.search(beginning))
    return bool(_RAVEN.search(beginning) or _AUDACITY.match(beginning) or typed)


def holds_own_labels(path: Path) -> bool:
    """Whether this is a label file with more in it than a model's guesses."""
    if not is_label_file(path):
        return False
    try:
        return any(label and not is_guess(label) for label in _table(path).cells("annotation"))
    except DatasetError:
        return True


def pair_with_recordings(texts: Iterable[Path], audio: Iterable[Path]) -> dict[Path, list[Path]]:
    """The recordings that each text file is named after: `walk.Table.1.selections.txt`, `walk`."""
    named = defaultdict(list)
    for recording in audio:
        for name in {recording.name, recording.stem}:
            named[recording.parent, composed(name).casefold()].append(recording)

    def recordings(text: Path) -> list[Path]:
        parts = composed(text.stem).casefold().split(".")
        stems = [".".join(parts[:length]) for length in range(len(parts), 0, -1)]
        keys = ((text.parent, s) for stem in stems for s in (stem, _TRACK_SUFFIX.sub("", stem)))
        return next((named[key] for key in keys if key in named), [])

    return {text: recordings(text) for text in texts}


def read_label_files(paired: Mapping[Path, list[Path]], root: Path) -> list[Clip]:
    """A clip for each span that a person labelled, from files and the recordings of their names."""
    clips, guesses = [], {}
    for path, recordings in paired.items():
        spans = _read_spans(path, recordings)
        kept = [span for span in spans if span.label and span.start < span.end]
        if unused := len({span[:3] for span in spans} - {span[:3] for span in kept}):
            log.warning(
                "%s: passed over %d labels that mark a point or have no text.", path, unused
            )
        if guessed := sum(is_guess(span.label) for span in kept):
            guesses[path] = guessed
        clips += [_clip(span, path, root) for span in kept if not is_guess(span.label)]
    if guesses:
        problem = (
            f"{sum(guesses.values())} labels are a model's own guesses, the first in "
            f'{next(iter(guesses))}. Delete "(guess)" from each that a person has checked.'
        )
        if not clips:
            raise DatasetError(f"No label counts yet: all {problem}")
        log.warning("Not used: %s", problem)
    return clips


def _clip(span: _LabelledSpan, labels: Path, root: Path) -> Clip:
    file, folder = Path(span.file), labels.parent.resolve()
    if file.is_relative_to(folder):
        file = labels.parent / file.relative_to(folder)
    name = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
    return Clip(span.file, name, span.label, span.file, SHARED, start=span.start, end=span.end)


def _read_spans(path: Path, recordings: list[Path]) -> list[_LabelledSpan]:
    table = _table(path)
    if not table.rows:
        return []
    starts, ends = _times(
        table, *(("begin time", "end time") if table.header else ("start", "end"))
    )
    files = _files(table, recordings)
    if "file offset" in table.columns:
        # Begin Time runs on through all the files that were open together.
        lengths = [end - start for start, end in zip(starts, ends, strict=True)]
        starts, _ = _times(table, "file offset", "file offset")
        ends = [round(start + length, 9) for start, length in zip(starts, lengths, strict=True)]
    # Raven lists a selection once for each view, waveform and spectrogram.
    return list(dict.fromkeys(map(_LabelledSpan, files, starts, ends, table.cells("annotation"))))


def _table(path: Path) -> Table:
    return _raven_table(path) if _RAVEN.search(read_beginning(path)) else _audacity_table(path)


def _raven_table(path: Path) -> Table:
    # Raven has no column for a label until someone adds one, so an empty table may lack it.
    times = ["begin time", "end time"]
    table = read_table(path, RAVEN_COLUMNS, required=times)
    return read_table(path, RAVEN_COLUMNS, required=[*times, "annotation"]) if table.rows else table


def _audacity_table(path: Path) -> Table:
    # Not CSV: Audacity quotes nothing, and a line that starts with \ holds frequencies.
    lines = numbered_lines(read_text(path))
    rows = {n: line.rstrip() for n, line in lines if not _NO_SPAN.fullmatch(line)}
    cells = [tuple(map(_unquoted, _cells(line))) for line in rows.values()]
    return Table(path, "\t", (), {"start": 0, "end": 1, "annotation": 2}, cells, list(rows))


def _cells(line: str) -> Sequence[str]:
    if as_csv := _AS_CSV.fullmatch(line):
        return as_csv.group("start", "end", "label")
    return line.split("\t" if line.count("\t") > 1 else None, 2)


def _unquoted(cell: str) -> str:
    # A spreadsheet adds these quotes when it saves the file again.
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def _times(table: Table, start: str, end: str) -> tuple[list[float], list[float]]:
    seconds = seconds_parser(table, start, end)
    for role in (start, end):
        table.filled(role)
    starts, ends = ([t or 0.0 for t in table.parsed(role, seconds)] for role in (start, end))
    for row, (first, last) in enumerate(zip(starts, ends, strict=True)):
        if last < first:
            raise table.error(row, f"the end, {last:g} s, is before the start, {first:g} s.")
    return starts, ends


def _files(table: Table, recordings: list[Path]) -> list[str]:
    names = [name.replace("\\", "/") for name in table.cells("file")]
    if len(set(names)) > 1 and "file offset" not in table.columns:
        raise DatasetError(
            f"{table.path} covers several recordings, but not where in each a selection lies. "
            'In Raven, add the measurement "File Offset (s)" and save it again.'
        )
    folder = table.path.parent.resolve()
    if not any(names) or (len(set(names)) == 1 and len(recordings) == 1):
        return [str(folder / _only(recordings, table.path))] * len(names)
    table.filled("file")
    # Raven writes full paths, which go on naming the originals after a folder has been copied.
    beside = {name: folder / name.rpartition("/")[2] for name in names}
    if len(set(beside.values())) == len(beside) and all(map(os.path.exists, beside.values())):
        return [str(beside[name]) for name in names]
    return absolute_paths(names, folder, any_system=True)


def _only(recordings: list[Path], labels: Path) -> str:
    if not recordings:
        raise DatasetError(
            f"{labels} has no recording of its name beside it. Name them alike: "
            "walk.txt for walk.wav."
        )
    if len(recordings) > 1:
        raise DatasetError(
            f"{labels} could belong to {' or '.join(path.name for path in recordings)}. "
            f"Rename it to {recordings[0].name}.txt, or the like."
        )
    return recordings[0].name
