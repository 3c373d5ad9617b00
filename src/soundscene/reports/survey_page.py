"""The report of a survey: what was heard where and when, and how loud it was."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from importlib.metadata import version

from soundscene.datasets import SpotCheck
from soundscene.reports.figures import figures_csv
from soundscene.reports.links import SoundLink, without_paths
from soundscene.reports.media import listening_gain
from soundscene.reports.pages import colours_of, render
from soundscene.reports.survey_charts import (
    HOURS,
    LevelScale,
    SiteCharts,
    calendar_rows,
    scene_codes,
)
from soundscene.reports.survey_text import spot_check_text
from soundscene.reports.text import tags_text
from soundscene.timeline import Survey, Timeline
from soundscene.timeline.clock import instant
from soundscene.timeline.figures import Piece, site_of
from soundscene.timeline.levels import equivalent_db
from soundscene.timeline.names import public_names

NO_CLASS = {"(unfamiliar)": "var(--unfamiliar)", "(silent)": "var(--silent)"}


def survey_page(
    survey: Survey,
    *,
    model: str,
    classes: Sequence[str],
    pages: Mapping[str, str],
    sounds: Mapping[str, str | SoundLink],
    spot_check: SpotCheck | None = None,
    title: str | None = None,
    saves_corrections: bool = False,
    tabs: Sequence[tuple[str, str, bool]] = (),
) -> str:
    """`model` describes the model. `pages` and `sounds` have URLs for whichever files have one.

    `spot_check` is by default the survey's, and `title` the name of the recordings' folder.
    With `saves_corrections`, a button gathers what the browser keeps for the offline pages.
    With the app's `tabs`, a sound's URL takes a `start` and an `end`.
    """
    files = [str(timeline.file) for timeline in survey.timelines]
    folder, shown = public_names(files)
    names, pieces = dict(zip(files, shown, strict=True)), survey.pieces()
    by_site = defaultdict(list)
    for piece in pieces:
        by_site[piece.site].append(piece)
    sites = [SiteCharts.of(name, by_site[name]) for name in sorted(by_site)]
    scenes = sorted(dict.fromkeys(map(str, survey.by_scene())), key=NO_CLASS.__contains__)
    fills = colours_of([*classes, *(s for s in scenes if s not in classes)]) | NO_CLASS
    days = sorted({day for site in sites for day in site.days})
    cells = (hour for site in sites for day in site.days.values() for hour in day.values())
    hours = [row for site in sites for row in site.hours.values()]
    notes = [
        ("Skipped: " * bool(t.error) + str(without_paths(said, {file: names[file]})))
        for file, t in zip(files, survey.timelines, strict=True)
        if (said := t.error or t.warning)
    ]
    spot_check = spot_check or survey.spot_check
    data = {
        "name": title or folder or "survey",
        "scenes": scenes,
        "labels": [None if scene in NO_CLASS else scene for scene in scenes],
        "sites": [site.name for site in sites],
        "units": [_unit(site) for site in sites],
        "files": _files(survey, names, pages, sounds),
        "stretches": _stretches(pieces, files, scenes),
        "figures": figures_csv(survey),
        "api": bool(tabs),
    }
    return render(
        "survey.html",
        data=data,
        name=title or folder or "Recordings",
        model=model,
        classes=classes,
        version=version("soundscene"),
        survey=survey,
        sites=sites,
        scenes=scenes,
        fills=fills,
        codes=scene_codes(scenes),
        period=_period(days),
        zones=sorted({str(t.start_time.tzinfo or "") for t in survey.timelines if t.start_time}),
        untimed=sum(not (t.start_time or t.error) for t in survey.timelines),
        notes=notes,
        spot_check=spot_check if spot_check and spot_check.total else None,
        has_sound=bool(sounds),
        saves_corrections=saves_corrections,
        tabs=tabs,
        cell_scale=LevelScale.around((hour.total.laeq_db for hour in cells), 5),
        hour_scale=LevelScale.around((level for row in hours for level in row[-4:]), 10),
        HOURS=HOURS,
        calendar_rows=calendar_rows,
        spot_check_text=spot_check_text,
        unit=_unit,
        duration=_duration,
        level=_level,
        share=_share,
    )


def _files(
    survey: Survey,
    names: Mapping[str, str],
    pages: Mapping[str, str],
    sounds: Mapping[str, str | SoundLink],
) -> list[dict[str, object]]:
    numbers = {site: number for number, site in enumerate(survey.sites)}

    def described(timeline: Timeline) -> dict[str, object]:
        file = str(timeline.file)
        sound, gap = sounds.get(file), survey.gaps_before.get(file)
        url, script = sound if isinstance(sound, SoundLink) else (sound, None)
        known = {
            "name": names[file],
            "site": None if timeline.error else numbers[site_of(timeline)],
            "seconds": round(timeline.seconds, 3),
            "gap": gap and gap.seconds,
            "page": pages.get(file),
            "sound": url,
            "script": script,
            "digest": timeline.digest,
        }
        return {key: value for key, value in known.items() if value is not None}

    return list(map(described, survey.timelines))


def _stretches(
    pieces: Sequence[Piece], files: Sequence[str], scenes: Sequence[str]
) -> list[object]:
    """As lists, for their size: `survey.js` names the items. Times are the wall clock's, as UTC."""
    file_numbers, scene_numbers = ({v: n for n, v in enumerate(each)} for each in (files, scenes))
    return [
        [
            file_numbers[str(piece.timeline.file)],
            scene_numbers[str(piece.scene)],
            round(piece.start, 3),
            round(piece.seconds, 3),
            piece.time and int(instant(piece.time.replace(tzinfo=None))),
            equivalent_db(piece.levels),
            int(piece.segment.reviewed),
            tags_text(piece.segment.tags),
            round(listening_gain(piece.segment.level_db or 0)),
        ]
        for piece in pieces
    ]


def _period(days: Sequence[date]) -> str:
    ends = dict.fromkeys(f"{day:%a} {day.day} {day:%B %Y}" for day in [*days[:1], *days[-1:]])
    return " to ".join(ends)


def _unit(site: SiteCharts) -> str:
    return "dBFS" if site.full_scale_db is None else "dB SPL"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 10:
        return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes:02} min" if hours else f"{minutes} min"


def _level(level_db: float | None, digits: int = 1) -> str:
    return "–" if level_db is None else f"{level_db:z.{digits}f}".replace("-", "−")


def _share(share: float) -> str:
    """Never 0% for something, nor 100% for less than all."""
    if 0 < share < 0.005 or 0.995 <= share < 1 - 1e-6:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"
