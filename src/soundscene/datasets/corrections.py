"""What a person said of each of some recordings, from saved tables."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from soundscene.datasets.clip_table import read_clip_table
from soundscene.datasets.finding import review_tables
from soundscene.datasets.labels import respellings, translation
from soundscene.datasets.locating import Locator
from soundscene.datasets.project_files import is_project
from soundscene.datasets.reviews import Review, refuse_contradictions
from soundscene.datasets.sources import sources_of
from soundscene.datasets.spot_check import SpotCheck
from soundscene.errors import DatasetError
from soundscene.files import PathLike

log = logging.getLogger(__name__)

Span = tuple[float, float, str | None]  # start, end, and a label or None for no scene
Reviewed = PathLike | Sequence[PathLike]


class Corrections(NamedTuple):
    spans: Mapping[str, list[Span]]  # for each recording that has any
    spot_check: SpotCheck | None
    drawn_in_project: set[str]  # the recordings whose verdicts are on a labelling project's model


def read_corrections(
    reviewed: Reviewed, files: Sequence[str], classes: Sequence[str]
) -> Corrections:
    """From tables, folders of them or projects. Labels are spelled as in `classes`, if there."""
    locator = Locator(lambda: files, prefer_given=True)
    reviews: dict[str, list[Review]] = defaultdict(list)
    verdicts: dict[object, bool] = {}
    drawn: set[str] = set()
    for table in (table for source in sources_of(reviewed) for table in _tables(Path(source))):
        listing = read_clip_table(table, locator)
        if not listing.is_review:
            raise DatasetError(
                f"{table} has no column named reviewed. Add one, with yes in each row whose label "
                "a person has checked."
            )
        verdicts |= {(c.path, c.start, c.end): right for c, right in listing.verdicts}
        drawn |= {clip.path for clip, _ in listing.verdicts if is_project(table.parent)}
        for clip in listing.clips:
            reviews[os.path.realpath(clip.path)].append((str(table), clip))

    labels = [clip.label for own in reviews.values() for _, clip in own if clip.label]
    alike = respellings(labels)
    known = translation({alike.get(label, label) for label in labels}, classes)
    spellings = {old: known.get(new := alike.get(old, old), new) for old in labels}
    spans = {}
    for file in files:
        if own := reviews.get(os.path.realpath(file)):
            refuse_contradictions(own)
            clips = sorted((clip for _, clip in own), key=lambda clip: clip.start)
            spans[file] = [(c.start, c.end or math.inf, spellings.get(c.label)) for c in clips]
    _report_others([reviews[path][0] for path in reviews.keys() - map(os.path.realpath, spans)])
    if not reviews:
        log.warning("No row is marked as reviewed, so there are no corrections to apply.")
    spot_check = SpotCheck(sum(verdicts.values()), len(verdicts)) if verdicts else None
    return Corrections(spans, spot_check, drawn)


def _tables(source: Path) -> list[Path]:
    tables = review_tables(source) if source.is_dir() else [source]
    if not tables:
        raise DatasetError(
            f"{source} holds no table of corrections. Name one that a page saved, or its folder."
        )
    return tables


def _report_others(reviews: list[Review]) -> None:
    for table, clip in sorted(reviews, key=lambda review: review[1].path):
        if not os.path.exists(clip.path):
            raise DatasetError(
                f"{table} corrects {clip.name}, which is not at {clip.path}, and has no digest to "
                "find it by. Give its path from the table's folder, or delete its rows."
            )
    if reviews:
        log.warning(
            "Left out the corrections of %s%s, which this command was not given.",
            min(clip.path for _, clip in reviews),
            f" and {len(reviews) - 1} more recordings" * (len(reviews) > 1),
        )
