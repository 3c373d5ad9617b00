"""Arguments and options that mean the same in every command."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

_DATA_HELP = "A dataset: a folder of class folders, of label files or with a meta.csv, or a table."
_MODEL_HELP = "A model folder; `everyday`, which needs no training; or a TOML file of tags."

ModelFolder = Annotated[Path, Argument(metavar="MODEL", help=_MODEL_HELP)]
Audio = Annotated[list[Path], Argument(metavar="AUDIO...", help="Recordings, or folders of them.")]
Data = Annotated[Path, Argument(metavar="DATA", help=_DATA_HELP)]
Datasets = Annotated[list[Path], Argument(metavar="DATA...", help=_DATA_HELP)]

OutModel = Annotated[Path, Option("--out", metavar="MODEL", help="The model folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
Tags = Annotated[
    int,
    Option(min=0, metavar="N", help="Also name the N strongest sounds: birds, traffic, speech."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use; all by default.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the files over this Dask scheduler.")
]
Fold = Annotated[int | None, Option(metavar="K", help="The fold that is held out for testing.")]
Relabel = Annotated[
    str | None, Option(metavar="MAP", help="Merge labels: tau3, or a table of old and new names.")
]
Epochs = Annotated[
    int | None, Option(min=1, metavar="N", help="For a network, in place of its own number.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting; `systems NAME` lists them."),
]
TrainOn = Annotated[
    Literal["train", "train+validation", "all"] | None,
    Option(
        help="After validating, train again with the validation clips too, or on every clip. "
        "By default train for the papers' systems, and train+validation for the others."
    ),
]
Subset = Annotated[
    Path | None, Option(metavar="TABLE", help="Train only on the files that this table names.")
]
Teacher = Annotated[
    Path | None,
    Option(metavar="MODEL|TABLE", help="Learn from this model's, or this table's, scores too."),
]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Train without the clips that cannot be read.")
]
Device = Annotated[Literal["auto", "cpu", "cuda", "mps"], Option(help="Where to train.")]


def say(*messages: str) -> None:
    """Messages go to standard error; standard output is for results."""
    for message in messages:
        print(message, file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def finish(notes: Sequence[str], failures: Sequence[str]) -> None:
    say(*notes, *failures)
    if failures:
        raise typer.Exit(1)
