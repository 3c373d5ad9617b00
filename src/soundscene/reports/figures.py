"""A survey's figures as a tidy table."""

import csv
import io

from soundscene.datasets import protect_cell
from soundscene.reports.timelines import fixed, level_unit
from soundscene.timeline import Survey
from soundscene.timeline.figures import site_of
from soundscene.timeline.levels import Levels

COLUMNS = ("site", "day", "hour", "scene", "seconds", "checked_seconds", *Levels._fields, "unit")


def figures_csv(survey: Survey) -> str:
    """A row for each scene in each hour of each day at each site."""
    units = {site_of(timeline): level_unit(timeline) for timeline in survey.timelines}
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(COLUMNS)
    for row in survey.figures():
        where = protect_cell(str(row.site)), row.day, row.hour, protect_cell(str(row.scene))
        levels = (fixed(getattr(row, name), 2) for name in Levels._fields)
        times = fixed(row.seconds, 3), fixed(row.checked_seconds, 3)
        table.writerow([*where, *times, *levels, units[str(row.site)]])
    # Excel garbles accents without a byte order mark, which other readers may stumble over.
    return "\ufeff" * (not text.getvalue().isascii()) + text.getvalue()
