"""`predict`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from soundscene.cli.options import Audio, ModelFolder, Overwrite, Scheduler, Threads

Channels = Annotated[
    list[int] | None,
    Option(min=1, metavar="N", help="Hear this channel, counted from 1. Twice for left and right."),
]


def predict(
    model: ModelFolder,
    audio: Audio,
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="table, csv, jsonl, dcase2019 or dcase2020. By default table, or as --out ends.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, line by line.")] = None,
    channel: Channels = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Name the scene of each recording.

    Example: soundscene predict model/ walk.m4a recordings/ --out scenes.csv
    """
    from soundscene.workflows.predicting import write_predictions

    if write_predictions(
        model,
        audio,
        out,
        format=format,
        channel=channel,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    ):
        raise typer.Exit(1)
