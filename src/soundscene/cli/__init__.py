"""The command line. A command parses, calls one library function and prints.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import io
import logging
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

import soundscene
from soundscene.cli import (
    adapting,
    comparing,
    data,
    demo,
    deploying,
    evaluating,
    labelling,
    predicting,
    timelines,
    training,
)
from soundscene.errors import SoundsceneError, UsageError

INTERRUPTED = 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

for command in (
    demo.demo,
    training.systems,
    data.fetch,
    data.check,
    labelling.label,
    training.train,
    predicting.predict,
    predicting.embed,
    predicting.tags,
    evaluating.evaluate,
    evaluating.score,
    comparing.compare,
    training.ensemble,
    adapting.adapt,
    deploying.export,
    deploying.info,
    timelines.timeline,
    timelines.listen,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(soundscene.__version__)
        raise typer.Exit


@app.callback()
def _soundscene(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Tell where a recording was made.

    Example: soundscene demo
    """


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps the stream to print above itself.
        print(record.getMessage(), file=sys.stderr)


def main() -> None:
    # The work is spread over --threads; BLAS's own threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not the local code page, in which a redirected table could not be read again.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("soundscene")
    log.addHandler(_Messages())
    log.propagate = False
    # Of several training processes, only the first speaks.
    first = os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"
    log.setLevel(logging.INFO if first else logging.ERROR)
    try:
        app(prog_name="soundscene")
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            with suppress(OSError):
                sys.stdout.flush()
            from soundscene.parallel import stop_processes

            stop_processes()
            os._exit(INTERRUPTED)  # Python's own exit would wait for the threads' files.
        raise
    except (SoundsceneError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
