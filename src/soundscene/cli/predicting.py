"""`predict`, `embed` and `tags`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from soundscene.cli.options import Audio, ModelFolder, Overwrite, Scheduler, Tags, Threads

Channels = Annotated[
    list[int] | None,
    Option(min=1, metavar="N", help="Hear this channel, counted from 1. Twice for left and right."),
]


def predict(
    model: ModelFolder,
    audio: Annotated[
        list[Path],
        Argument(metavar="AUDIO...", help="Recordings, folders of them, or tables that list them."),
    ],
    format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="table, csv, jsonl, dcase2019 or dcase2020. By default table, or as --out ends.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, line by line.")] = None,
    tags: Tags = 0,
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
        tags=tags,
        channel=channel,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    ):
        raise typer.Exit(1)


def tags() -> None:
    """List the sounds that --tags can name, and that a file of scenes can use.

    Example: soundscene tags
    """
    from soundscene.encoders import tag_names

    print(*tag_names(), sep="\n")


def embed(
    model: ModelFolder,
    audio: Audio,
    out: Annotated[Path, Option(metavar="FILE.npz", help="The NumPy archive to write.")],
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="Between windows; a whole window by default.")
    ] = None,
    channel: Channels = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a vector for each window of each recording, to cluster, search or learn from.

    Example: soundscene embed model/ recordings/ --out vectors.npz
    """
    from soundscene.workflows.embedding import write_embeddings

    if write_embeddings(
        model,
        audio,
        out,
        hop=hop,
        channel=channel,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    ):
        raise typer.Exit(1)
