"""Clips from Audacity label files and Raven selection tables that lie beside their recordings."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from soundscene.datasets.cells import seconds_parser
from soundscene.datasets.manifest import Clip
from soundscene.datasets.table import Table, numbered_lines, read_table, read_text
from soundscene.errors import DatasetError

log = logging.getLogger(__name__)

RAVEN_COLUMNS = {
    "begin time": ("Begin Time (s)", "Begin Time"),
    "end time": ("End Time (s)", "End Time"),
    "annotation": (
        *("Annotation", "Annotations", "Label", "Scene", "Class", "Category"),
        *("Tags", "Tag", "Type", "Sound Type", "Common Name", "Species"),
    ),
    "file": ("Begin File", "Begin Path"),
    "file offset": ("File Offset (s)",),
}
SNIFF_BYTES = 4096

_RAVEN = re.compile(rb"begin[ _]*time[ _]*\(s\)", re.IGNORECASE)
_AUDACITY = re.compile(rb"(^|\r|\xef\xbb\xbf) *[\d.,]+ *\t *[\d.,]+ *(\t|\r|$)", re.MULTILINE)
_TRACK_SUFFIX = re.compile(r"[_ -]labels?$")


def is_label_file(path: Path) -> bool:
    """Whether this begins as a label file does, and is not, say, field notes."""
    if path.suffix.lower() != ".txt":
        return False
    beginning = _beginning(path)
    return bool(_RAVEN.search(beginning) or _AUDACITY.match(beginning.lstrip(b"\r\n")))


def _beginning(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(SNIFF_BYTES)
    except OSError as error:
        raise DatasetError(f"Cannot read {path}: {error.strerror}.") from error


def pair_with_recordings(texts: Iterable[Path], audio: Iterable[Path]) -> dict[Path, list[Path]]:
    """The recordings that each text file is named after: `walk.Table.1.selections.txt`, `walk`."""
    named = defaultdict(list)
    for recording in audio:
        for name in {recording.name, recording.stem}:
            named[recording.parent, name.casefold()].append(recording)

    def recordings(text: Path) -> list[Path]:
        parts = text.stem.casefold().split(".")
        stems = [".".join(parts[:length]) for length in range(len(parts), 0, -1)]
        keys = ((text.parent, s) for stem in stems for s in (stem, _TRACK_SUFFIX.sub("", stem)))
        return next((named[key] for key in keys if key in named), [])

    return {text: recordings(text) for text in texts}


def read_label_file(path: Path, recordings: list[Path], root: Path) -> list[Clip]:
    """A clip for each labelled span. `recordings` are those that the file is named after."""
    if _RAVEN.search(_beginning(path)):
        table = read_table(path, RAVEN_COLUMNS, required=["begin time", "end time", "annotation"])
        starts, ends = _times(table, "begin time", "end time")
        files = _raven_files(table, recordings)
        if "file offset" in table.columns:
            # Begin Time runs on through all the files that were open together.
            lengths = [end - start for start, end in zip(starts, ends, strict=True)]
            starts, _ = _times(table, "file offset", "file offset")
            ends = [round(start + length, 9) for start, length in zip(starts, lengths, strict=True)]
    else:
        table = _audacity_table(path)
        starts, ends = _times(table, "start", "end")
        files = [_only(recordings, path)] * len(starts) if starts else []
    # Raven lists a selection once for each view, waveform and spectrogram.
    spans = dict.fromkeys(zip(files, starts, ends, table.cells("annotation"), strict=True))
    kept = [(file, start, end, label) for file, start, end, label in spans if label and start < end]
    labelled = {span[:3] for span in kept}
    if unused := len({span[:3] for span in spans} - labelled):
        log.warning("%s: passed over %d labels that mark a point or have no text.", path, unused)
    real, below = path.parent.resolve(), path.parent.relative_to(root)
    clips = []
    for file, start, end, label in kept:
        where, name = str(real / file), (below / file).as_posix()
        clips.append(Clip(where, name, label, where, str(root), start=start, end=end))
    return clips


def _audacity_table(path: Path) -> Table:
    # Not CSV: Audacity quotes nothing, and a line that starts with \ holds frequencies.
    lines = numbered_lines(read_text(path))
    rows = {n: line for n, line in lines if not line.lstrip().startswith("\\")}
    cells = [tuple(map(_unquoted, line.rstrip().split("\t", 2))) for line in rows.values()]
    return Table(path, "\t", (), {"start": 0, "end": 1, "annotation": 2}, cells, list(rows))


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


def _raven_files(table: Table, recordings: list[Path]) -> list[str]:
    names = [name.replace("\\", "/").rpartition("/")[2] for name in table.cells("file")]
    if len(set(names)) > 1 and "file offset" not in table.columns:
        raise DatasetError(
            f"{table.path} covers several recordings, but not where in each a selection lies. "
            'In Raven, add the measurement "File Offset (s)" and save it again.'
        )
    if not names or not all(names) or (len(set(names)) == 1 and len(recordings) == 1):
        return [_only(recordings, table.path) for _ in names]
    return names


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
