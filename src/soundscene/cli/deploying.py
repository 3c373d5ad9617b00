"""`export` and `info`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import soundscene
from soundscene.cli.options import (
    Json,
    ModelFolder,
    OutModel,
    Overwrite,
    Relabel,
    Threads,
    finish,
    print_json,
)
from soundscene.cli.timelines import SceneSeconds

Budget = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Exit 1 if over dcase2020, dcase2021, dcase2022, dcase2024 or dcase2025.",
    ),
]


def export(
    model: ModelFolder,
    out: OutModel,
    int8: Annotated[
        bool, Option("--int8", help="Quantise to a quarter of the size. Needs --data.")
    ] = False,
    float16: Annotated[bool, Option("--float16", help="Store it in half the size.")] = False,
    waveform: Annotated[
        bool, Option("--waveform", help="Add waveform.onnx: one file from samples to scores.")
    ] = False,
    streaming: Annotated[
        bool,
        Option("--streaming", help="Add streaming.onnx: `listen` in one file of fixed shapes."),
    ] = False,
    scene_seconds: SceneSeconds = None,
    data: Annotated[
        Path | None,
        Option("--data", metavar="DATA", help="The training data, to fit int8 and to check on."),
    ] = None,
    budget: Budget = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="X", help="Fail above this mean score difference; 0.05 by default."),
    ] = None,
    relabel: Relabel = None,
    json: Json = False,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model ready for a device, and check it against the original.

    Example: soundscene export model/ --out small/ --int8 --waveform --data recordings/
    """
    from soundscene.reports.exports import export_text

    made = soundscene.export(
        model,
        out,
        int8=int8,
        float16=float16,
        waveform=waveform,
        streaming=streaming,
        scene_seconds=scene_seconds,
        data=data,
        budget=budget,
        relabel=relabel,
        tolerance=tolerance,
        threads=threads,
        overwrite=overwrite,
    )
    if json:
        print_json(made.as_dict())
    else:
        print(export_text(made))
    finish(made.notes, made.after.failed if made.after else [])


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
