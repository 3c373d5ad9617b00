"""`demo`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import soundscene
from soundscene.cli import options

NEXT_STEPS = """\
These scenes are synthetic, and easier than real ones. For your own recordings, put each scene's
files in a folder of its own (recordings/park/, recordings/street/, ...), and run:

  soundscene check recordings/
  soundscene train recordings/ --out model/
  soundscene predict model/ new-recording.wav"""


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path(
        "soundscene-demo"
    ),
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, evaluate and predict on synthetic scenes, in about a minute.

    Example: soundscene demo --out demo/
    """
    from soundscene.reports.predictions import table
    from soundscene.reports.summaries import evaluation_text

    result = soundscene.demo(out, threads=threads, overwrite=overwrite)
    print(f"\nOn other synthetic locations:\n\n{evaluation_text(result.evaluation)}\n")
    write = table(sys.stdout, result.model.classes, [str(p.file) for p in result.predictions])
    for prediction in result.predictions:
        write(prediction)
    print(f"\n{NEXT_STEPS}")
