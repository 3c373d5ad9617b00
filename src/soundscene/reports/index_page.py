"""Many recordings on one page: each day as a strip, time per scene, the files and their gaps."""

import os
from collections.abc import Mapping
from pathlib import Path

from soundscene.files import below_one_folder
from soundscene.model import Model
from soundscene.reports.pages import colours_of, link, render
from soundscene.timeline import Survey
from soundscene.timeline.survey import Piece, Scene

HOURS_IN_AXIS = (1, 2, 3, 6, 12, 24)  # A sixth of each is a round time.


def index_page(survey: Survey, model: Model, page: Path, results: Mapping[str, Path]) -> str:
    """`results` holds the file that was written for each recording."""
    days = survey.pieces_by_day()
    first, hours = _hours_shown([piece for pieces in days.values() for piece in pieces])
    root, names = below_one_folder(list(results))
    return render(
        "index.html",
        survey=survey,
        model=model,
        name=os.path.basename(root) or root or "Recordings",
        names=dict(zip(results, names, strict=True)),
        links={file: link(result, page) for file, result in results.items()},
        colours=colours_of(model.classes),
        days=days,
        first_hour=first,
        hours=hours,
        hour_of=_hour_of,
        scene_of=Scene.of,
    )


def _hour_of(piece: Piece) -> float:
    time = piece.start_time
    return time.hour + time.minute / 60 + time.second / 3600


def _hours_shown(pieces: list[Piece]) -> tuple[int, int]:
    """The first hour and the number of hours: a recorder may run only at dawn."""
    first = int(min(map(_hour_of, pieces), default=0))
    last = max((_hour_of(piece) + piece.seconds / 3600 for piece in pieces), default=24)
    hours = next((hours for hours in HOURS_IN_AXIS if first + hours >= last), 24)
    return min(first, 24 - hours), hours
