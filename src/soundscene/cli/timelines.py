"""`timeline` and `listen`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from soundscene.cli.options import Audio, ModelFolder, Overwrite, Scheduler, Tags, Threads, say
from soundscene.cli.predicting import Channels
from soundscene.errors import UsageError

SceneSeconds = Annotated[
    float | None,
    Option(
        metavar="SECONDS",
        help="How long a scene usually lasts: 60. More gives fewer changes, and 0 no smoothing.",
    ),
]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="Give clock times in this zone: Europe/Helsinki.")
]
FullScale = Annotated[
    list[str] | None,
    Option(
        metavar="[SITE=]DB",
        help="The sound pressure level of an RMS of 1, for all sites or once for each.",
    ),
]


def timeline(
    model: ModelFolder,
    audio: Audio,
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="table, csv, jsonl, audacity, raven or html. By default table, or as --out ends.",
        ),
    ] = None,
    # Not a Path, which would drop the slash that marks a folder.
    out: Annotated[
        str | None,
        Option(metavar="PATH", help="A file, or a folder/ for a report and a page per recording."),
    ] = None,
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="Between windows; half a window by default.")
    ] = None,
    scene_seconds: SceneSeconds = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="When the first recording began: 2024-05-28T10:00.")
    ] = None,
    timezone: Timezone = None,
    tags: Tags = 0,
    reviewed: Annotated[
        list[Path] | None,
        Option(
            metavar="CSV", help="Apply saved corrections: a table, a folder of them, a project."
        ),
    ] = None,
    full_scale_db: FullScale = None,
    no_sound: Annotated[
        bool, Option("--no-sound", help="Leave sound, and links to it, out of the pages.")
    ] = False,
    channel: Channels = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Divide long recordings into scenes, to look at, hear and correct.

    Example: soundscene timeline model/ walk.wav --out walk.html
    """
    from soundscene.reports.survey_text import survey_text
    from soundscene.workflows.timeline_output import write_timelines

    survey = write_timelines(
        model,
        audio,
        out,
        format=format,
        channel=channel,
        hop=hop,
        scene_seconds=scene_seconds,
        start=start,
        timezone=timezone,
        tags=tags,
        reviewed=reviewed,
        full_scale_db=full_scale_levels(full_scale_db),
        sound=not no_sound,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    say(survey_text(survey))
    if survey.errors:
        raise typer.Exit(1)


def full_scale_levels(texts: list[str] | None) -> dict[str | None, float] | None:
    return dict(map(_site_and_level, texts)) if texts else None


def _site_and_level(text: str) -> tuple[str | None, float]:
    site, _, level = text.rpartition("=")
    try:
        return site or None, float(level)
    except ValueError:
        raise UsageError(
            f"--full-scale-db cannot be {text}. Write 120.5, or north=120.5 for one site."
        ) from None


def listen(
    model: ModelFolder,
    input: Annotated[
        str | None,
        Option(metavar="DEVICE|-", help="A microphone's number or name, or - for standard input."),
    ] = None,
    rate: Annotated[
        int | None,
        Option(min=1, metavar="HZ", help="The microphone's, or that of raw 16-bit samples."),
    ] = None,
    channels: Annotated[int | None, Option(min=1, metavar="N", help="How many there are.")] = None,
    channel: Channels = None,
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="Between answers; 1 by default.")
    ] = None,
    scene_seconds: SceneSeconds = None,
    json: Annotated[
        bool, Option("--json", help="Print JSON lines, as when the output is piped.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Name the scene live, from the microphone or from audio on standard input.

    Example: soundscene listen model/
    """
    from soundscene import live
    from soundscene.files import growing_file
    from soundscene.reports.listening import show_live, write_json_lines

    moments = live.listen(
        model,
        input,
        sample_rate=rate,
        channels=channels,
        channel=channel,
        hop=hop,
        scene_seconds=scene_seconds,
        threads=threads,
    )
    show = show_live if sys.stdout.isatty() and not json else write_json_lines
    with growing_file(None) as out:
        show(moments, out)
