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
  soundscene predict model/ new-recording.wav
  soundscene timeline model/ long-recording.wav --out timeline.html"""


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path(
        "soundscene-demo"
    ),
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train on synthetic scenes, and end with the page of a walk.

    Example: soundscene demo --out demo/
    """
    from soundscene.reports import timelines
    from soundscene.reports.predictions import Layout, table
    from soundscene.reports.summaries import evaluation_text

    result = soundscene.demo(out, threads=threads, overwrite=overwrite)
    print(f"\nOn other synthetic locations:\n\n{evaluation_text(result.evaluation)}\n")
    write = table(
        sys.stdout, Layout(result.model.classes, [str(p.file) for p in result.predictions])
    )
    for prediction in result.predictions:
        write(prediction)
    print()
    timelines.table(sys.stdout, result.model.classes)(result.timeline)
    print(f"{NEXT_STEPS}\n\nOpen these in a browser:\n")
    print(f"  The evaluation:  {result.report.absolute().as_uri()}")
    print(f"  The walk:        {result.page.absolute().as_uri()}")
