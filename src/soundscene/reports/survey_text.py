"""A survey in a few lines, for the terminal."""

from soundscene.datasets import SpotCheck
from soundscene.reports.text import MISSING, percent, printable, text_table
from soundscene.reports.timelines import clock_text, elapsed, fixed, level_unit
from soundscene.timeline import Survey
from soundscene.timeline.survey import Gap

GAPS_LISTED = 10


def survey_text(survey: Survey) -> str:
    """For each site, time and level per scene, time per day and the gaps; then what was skipped."""
    parts, sites, lines = [], survey.sites, []
    for site in sites:
        own = survey.at(site)
        parts += [_scenes(own, site if len(sites) > 1 else None), _days(own)]
        lines += [f"{printable(site)}: " * (len(sites) > 1) + line for line in _gaps(own)]
    if checked := sum(s.end - s.start for t in survey.timelines for s in t if s.reviewed):
        share = percent(checked / survey.seconds)
        lines.append(f"A person checked {elapsed(checked)}, which is {share} of the time.")
    if survey.spot_check:
        lines.append(spot_check_text(survey.spot_check))
    if survey.reused:
        lines.append(f"Kept the results of {survey.reused} files that were already finished.")
    lines += [f"Skipped: {error}" for error in survey.errors]
    return "\n\n".join(filter(None, [*parts, "\n".join(lines)]))


def spot_check_text(check: SpotCheck) -> str:
    low, high = check.interval
    return (
        f"In a spot check, the model was right about {check.right} of {check.total} stretches "
        f"drawn at random: {check.accuracy:.0%}, with a 95% interval of {low:.0%} to {high:.0%}."
    )


def gap_text(gap: Gap) -> str:
    first, last = map(clock_text, gap)
    return f"Gap of {elapsed(gap.seconds)}, from {first} to {last}."


def _scenes(site: Survey, name: str | None) -> str:
    rows = [("scene", "time", "share", f"LAeq {level_unit(site.timelines[0])}")]
    for row in sorted(site.figures("scene"), key=lambda row: -row.seconds):
        share, level = percent(row.seconds / site.seconds), fixed(row.laeq_db, 1) or MISSING
        rows.append((str(row.scene), elapsed(row.seconds), share, level))
    return (f"Site {printable(name)}\n" if name else "") + text_table(rows)


def _days(site: Survey) -> str:
    scenes = list(site.by_scene())
    rows = [
        (str(day), *(elapsed(totals[s]) if s in totals else MISSING for s in scenes))
        for day, totals in site.by_day().items()
    ]
    return text_table([("day", *map(str, scenes)), *rows]) if len(rows) > 1 else ""


def _gaps(site: Survey) -> list[str]:
    gaps = list(site.gaps_before.values())
    if len(gaps) <= GAPS_LISTED:
        return list(map(gap_text, gaps))
    unrecorded, longest = sum(gap.seconds for gap in gaps), max(gaps, key=lambda gap: gap.seconds)
    return [
        f"{len(gaps)} gaps last {elapsed(unrecorded)} in all. "
        f"The longest is {elapsed(longest.seconds)}, from {clock_text(longest.start_time)}."
    ]
