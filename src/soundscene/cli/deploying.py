"""`export` and `info`."""

from typing import Annotated

from typer import Option

import soundscene
from soundscene.cli.options import Json, ModelFolder, Threads, finish, print_json

Budget = Annotated[
    str | None,
    Option(metavar="NAME", help="Exit 1 if over dcase2020, dcase2021, dcase2022 or dcase2024."),
]


def export() -> None: ...


def info(
    model: ModelFolder, budget: Budget = None, json: Json = False, threads: Threads = None
) -> None:
    """Show what a model is, and its parameters, bytes, MACs and latency.

    Example: soundscene info model/ --budget dcase2024
    """
    from soundscene.reports.costs import info_text

    found = soundscene.info(model, budget=budget, threads=threads)
    if json:
        print_json(found.as_dict())
    else:
        print(info_text(found))
    finish([], found.budget.failures if found.budget else [])
