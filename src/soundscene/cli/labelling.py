"""`label`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from soundscene.cli.options import Threads, say
from soundscene.cli.timelines import FullScale, Timezone, full_scale_levels


def label(
    out: Annotated[Path, Option(metavar="PROJECT", help="The project's folder, new or not.")],
    audio: Annotated[
        list[Path] | None,
        Argument(metavar="[AUDIO...]", help="Recordings, or folders of them, to add."),
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Gives first guesses: everyday, or yours."),
    ] = None,
    port: Annotated[
        int,
        Option(min=0, max=65535, metavar="N", help="Any free one by default.", show_default=False),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    timezone: Timezone = None,
    full_scale_db: FullScale = None,
    threads: Threads = None,
) -> None:
    """Label recordings in the browser, and get a model of your own scenes.

    Example: soundscene label sd-card/ --out project/
    """
    from soundscene.app import serve
    from soundscene.project import open_project

    def announce(address: str) -> None:
        print(address, flush=True)
        say("Open that address to label. Each answer is saved at once; Ctrl-C stops the app.")

    serve(
        partial(open_project, out, audio or (), model=model, wait=False, threads=threads),
        announce,
        port=port,
        browser=not no_browser,
        full_scale_db=full_scale_levels(full_scale_db),
        timezone=timezone,
    )
