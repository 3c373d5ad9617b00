"""Show moments as they come: redrawn in place on a terminal, or as JSON lines."""

import json
from collections import deque
from collections.abc import Iterable
from typing import TextIO

from rich.bar import Bar
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from soundscene.live import Moment
from soundscene.reports.text import percent, printable
from soundscene.reports.timelines import elapsed

SCORES_SHOWN = 5
CHANGES_SHOWN = 6
METER_DB = 80
BAR_CELLS = 30


def write_json_lines(moments: Iterable[Moment], out: TextIO) -> None:
    for moment in moments:
        print(json.dumps(moment._asdict()), file=out, flush=True)


def show_live(moments: Iterable[Moment], out: TextIO) -> None:
    changes: deque[tuple[float, str]] = deque(maxlen=CHANGES_SHOWN)
    with Live(console=Console(file=out), auto_refresh=False) as live:
        for moment in moments:
            scene = printable(moment.label or "(silent)")
            if not changes or changes[-1][1] != scene:
                changes.append((moment.end, scene))
            doubt = "  unfamiliar" if moment.status == "unfamiliar" else ""
            sure = f"  {percent(moment.confidence)}" if moment.label else ""
            title = Text.assemble(
                f"{elapsed(moment.end)}  ", (scene, "bold"), sure, (doubt, "yellow")
            )
            history = (Text(f"{elapsed(at)}  {name}", "dim") for at, name in reversed(changes))
            live.update(Group(title, "", _bars(moment), "", *history), refresh=True)


def _bars(moment: Moment) -> Table:
    bars = Table.grid(padding=(0, 2))
    for name, score in sorted(moment.scores.items(), key=lambda pair: -pair[1])[:SCORES_SHOWN]:
        colour = "cyan" if name == moment.label else "bright_black"
        bar = Bar(1, 0, score, width=BAR_CELLS, color=colour)
        bars.add_row(Text(printable(name)), bar, percent(score))
    meter = Bar(METER_DB, 0, METER_DB + moment.level_db, width=BAR_CELLS, color="green")
    bars.add_row(Text("level", "dim"), meter, f"{moment.level_db:.0f} dBFS")
    return bars
