"""`adapt`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import soundscene
from soundscene.cli import options
from soundscene.cli.options import say


def adapt(
    model: options.ModelFolder,
    audio: options.Audio,
    out: options.OutModel,
    labelled: Annotated[
        Path | None, Option(metavar="DATA", help="Labels for some of the device's recordings.")
    ] = None,
    data: Annotated[
        Path | None,
        Option("--data", metavar="DATA", help="The training data, if the model asks for it."),
    ] = None,
    relabel: options.Relabel = None,
    skip_unreadable: options.SkipUnreadable = False,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a model to a device's microphone, from a few minutes of its audio in several scenes.

    Example: soundscene adapt model/ recordings/ --out adapted/
    """
    adapted = soundscene.adapt(
        model,
        audio,
        out,
        labelled=labelled,
        data=data,
        relabel=relabel,
        skip_unreadable=skip_unreadable,
        threads=threads,
        overwrite=overwrite,
    )
    seconds = adapted.spec.members[0].adapted_seconds
    say(f"Wrote {out}, from {seconds:.0f} s of audio. Use it only on that device's recordings.")
