"""`compare`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import soundscene
from soundscene.cli import options
from soundscene.cli.evaluating import ImpulseResponses
from soundscene.cli.options import finish, print_json
from soundscene.errors import UsageError


def compare(
    data: options.Data,
    systems: Annotated[
        list[str],
        Argument(metavar="SYSTEM...", help="Names, files, or mars-2019, cau-2020a, cau-2020b."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the trained models.")],
    fold: options.Fold = None,
    hold_out: Annotated[
        Literal["city", "device"] | None,
        Option(help="Test each one in turn, on models trained without it."),
    ] = None,
    max_folds: Annotated[
        list[str] | None,
        Option(metavar="SYSTEM=N", help="Give a slow system only the first N folds; repeatable."),
    ] = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Repeat with this many seeds.")] = 1,
    impulse_responses: ImpulseResponses = None,
    by_class: Annotated[bool, Option("--by-class", help="Add each class's recall.")] = False,
    json: options.Json = False,
    epochs: options.Epochs = None,
    train_on: options.TrainOn = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting. KEY=A,B gives a row to each."),
    ] = None,
    teacher: options.Teacher = None,
    subset: options.Subset = None,
    relabel: options.Relabel = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train and evaluate systems side by side. If it is stopped, the same command carries on.

    Example: soundscene compare recordings/ pretrained compact mars-type2-mono --out runs/ --seeds 3
    """
    from soundscene.reports.comparison import comparison_text
    from soundscene.workflows.candidates import parse_sweep

    fixed, sweep = parse_sweep(settings or ())
    comparison = soundscene.compare(
        data,
        systems,
        out,
        fold=fold,
        hold_out=hold_out,
        max_folds=_parse_max_folds(max_folds or ()),
        seeds=seeds,
        impulse_responses=impulse_responses,
        epochs=epochs,
        train_on=train_on,
        settings=fixed,
        sweep=sweep,
        teacher=teacher,
        subset=subset,
        relabel=relabel,
        skip_unreadable=skip_unreadable,
        device=device,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    if json:
        print_json(asdict(comparison))
    else:
        print(comparison_text(comparison, by_class=by_class))
    finish(comparison.notes, comparison.failed)


def _parse_max_folds(assignments: Sequence[str]) -> dict[str, int]:
    limits = {}
    for assignment in assignments:
        system, _, count = (part.strip() for part in assignment.rpartition("="))
        if not (system and count.isdecimal()):
            raise UsageError(
                f"--max-folds takes a system and a number, such as compact=1, not {assignment}."
            )
        limits[system] = int(count)
    return limits
