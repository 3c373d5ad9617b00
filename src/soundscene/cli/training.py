"""`systems`, `train` and `ensemble`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import soundscene
from soundscene.cli import options
from soundscene.cli.options import print_json, say
from soundscene.errors import UsageError

if TYPE_CHECKING:
    from soundscene.model import Model


def systems(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Print this system as a file to edit.")
    ] = None,
    json: options.Json = False,
) -> None:
    """List the built-in systems, or show every setting of one.

    Example: soundscene systems mars-type2-ms > mine.toml
    """
    from soundscene.reports.summaries import systems_text
    from soundscene.systems import as_toml

    chosen = [soundscene.load_system(name)] if name else soundscene.list_systems()
    if json:
        print_json([system.model_dump(mode="json") for system in chosen])
    else:
        print(as_toml(chosen[0]).rstrip() if name else systems_text(chosen))


def train(
    data: options.Datasets,
    out: options.OutModel,
    system: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE.toml",
            help="By default pretrained, or compact with --epochs, or that of --init.",
        ),
    ] = None,
    epochs: options.Epochs = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the split and the weights.")] = 0,
    fold: options.Fold = None,
    subset: options.Subset = None,
    train_on: options.TrainOn = None,
    settings: options.Settings = None,
    init: Annotated[
        Path | None, Option(metavar="MODEL", help="Go on from what this model has learnt.")
    ] = None,
    drop_classes: Annotated[
        bool, Option("--drop-classes", help="Leave out the classes of --init that DATA lacks.")
    ] = False,
    teacher: options.Teacher = None,
    unlabelled: Annotated[
        list[Path] | None,
        Option(metavar="AUDIO", help="A recording or folder for the teacher to score; repeatable."),
    ] = None,
    curves: Annotated[
        Path | None, Option(metavar="DIR", help="Write a network's figures here after each epoch.")
    ] = None,
    relabel: options.Relabel = None,
    skip_unreadable: options.SkipUnreadable = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on labelled recordings. If it is stopped, the same command carries on.

    Example: soundscene train recordings/ --out model/
    """
    from soundscene.systems import parse_settings

    model = soundscene.train(
        data,
        out,
        system=system,
        epochs=epochs,
        seed=seed,
        fold=fold,
        subset=subset,
        train_on=train_on,
        settings=parse_settings(settings or ()),
        init=init,
        drop_classes=drop_classes,
        teacher=teacher,
        unlabelled=unlabelled,
        curves=curves,
        relabel=relabel,
        skip_unreadable=skip_unreadable,
        device=device,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    _announce(model, out)


def ensemble(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="With the same classes.")],
    out: options.OutModel,
    fusion: Annotated[
        Literal["mean", "geometric"], Option(help="How probabilities are averaged.")
    ] = "mean",
    weights: Annotated[
        str | None, Option(metavar="W,...", help="One for each model; equal by default.")
    ] = None,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="Calibrate on its validation clips.")
    ] = None,
    select: Annotated[
        bool, Option("--select", help="Choose members and weights on those clips.")
    ] = False,
    relabel: options.Relabel = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Join trained models into one.

    Example: soundscene ensemble a/ b/ c/ --out joined/ --data recordings/ --select
    """
    try:
        shares = None if weights is None else [float(weight) for weight in weights.split(",")]
    except ValueError as error:
        raise UsageError(f"--weights takes numbers such as 0.8,0.2, not {weights}.") from error
    model = soundscene.ensemble(
        models,
        out,
        fusion=fusion,
        weights=shares,
        data=data,
        select=select,
        relabel=relabel,
        threads=threads,
        overwrite=overwrite,
    )
    say("Members: " + ", ".join(f"{m.name} {m.weight:.2f}" for m in model.spec.members))
    _announce(model, out)


def _announce(model: "Model", out: Path) -> None:
    say(f"Wrote {out}.")
    if (calibration := model.spec.calibration) and calibration.clips:
        say(
            f"Validation accuracy: {calibration.accuracy:.1%} on {calibration.clips} held-out "
            "clips. This is rough, and may be optimistic: `soundscene compare` cross-validates."
        )
