"""`fetch` and `check`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import soundscene
from soundscene.cli.options import Datasets, Json, Overwrite, Relabel, Threads, print_json, say

if TYPE_CHECKING:
    from soundscene.datasets import Download


def fetch(
    dataset: Annotated[
        str,
        Argument(
            metavar="DATASET", help="tau2019, tau2020-mobile, tau2020-3class or tau2022-mobile."
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the archives and the dataset.")],
    yes: Annotated[bool, Option("--yes", help="Do not ask before downloading.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Download a TAU development set from Zenodo, and print the folder to use as DATA.

    Example: soundscene fetch tau2020-mobile --out data/
    """

    def confirm(download: "Download") -> bool:
        say(
            f"{download.title}, from {download.url}",
            f"Size: {download.download_bytes / 1e9:.1f} GB in {download.archives} archives, "
            f"about {download.disk_bytes / 1e9:.1f} GB of disk with what they unpack to.",
            f"Licence: {download.licence}",
        )
        return yes or not sys.stdin.isatty() or typer.confirm("Download?", err=True)

    print(soundscene.fetch(dataset, out, confirm=confirm, overwrite=overwrite))


def check(
    data: Datasets, relabel: Relabel = None, json: Json = False, threads: Threads = None
) -> None:
    """Read a whole dataset, and tell what it holds and what would spoil training on it.

    Example: soundscene check recordings/
    """
    from soundscene.reports.checks import check_text

    report = soundscene.check(data, relabel=relabel, threads=threads)
    if json:
        print_json(asdict(report))
    else:
        print(check_text(report))
    if not report.ok:
        raise typer.Exit(1)
