"""What is saved of a timeline. Nothing in it says where on this machine the recording lies."""

import io
import os
from dataclasses import replace
from pathlib import Path

from soundscene.datasets import remember_recording
from soundscene.reports.links import sound_link, without_paths, write_audio_script
from soundscene.reports.timelines import FORMATS
from soundscene.timeline import Timeline
from soundscene.timeline.names import public_names, public_path
from soundscene.workflows.timelines import TimelinePlan

PAGE = "html"


class Renderer:
    def __init__(self, plan: TimelinePlan, format: str, *, sound: bool) -> None:
        self.plan, self.format, self.sound = plan, format, sound
        self._names = dict(zip(plan.files, public_names(list(plan.files))[1], strict=True))

    def content(self, timeline: Timeline, path: Path | None, index: Path | None = None) -> bytes:
        """A whole file for one recording. A `path` of None is standard output."""
        if self.format == PAGE:
            return encoded(self._page(timeline, path, index))
        text, scoring = io.StringIO(), self.plan.scoring
        write = FORMATS[self.format](text, scoring.model.classes, tags=bool(scoring.tags))
        write(self.named(timeline, path))
        return encoded(text.getvalue())

    def named(self, timeline: Timeline, table: Path | None) -> Timeline:
        """With its file named from the table's folder, which is where `train` will look first."""
        if table is None and self.format != "csv":
            return timeline
        file = str(timeline.file)
        if timeline.digest:
            remember_recording(file, timeline.digest)
        folder = os.path.realpath(table.parent if table else os.curdir)
        name = public_path(file, folder) or self._names[file]
        return replace(_told(timeline, name), file=name)

    def _page(self, timeline: Timeline, page: Path | None, index: Path | None) -> str:
        from soundscene.reports.timeline_page import timeline_page

        file, home = str(timeline.file), (index or page or Path()).parent
        remember_recording(file, timeline.digest)
        audio = sound_link(file, page, home) if page and self.sound else None
        html = timeline_page(
            _told(timeline, os.path.basename(file)),
            self.plan.scoring.model,
            page,
            index=index,
            channel=self.plan.scoring.channel,
            sound=self.sound,
            audio=audio,
        )
        if audio and audio.script and audio.script in html:  # One that holds its sound needs none.
            write_audio_script(file, home)
        return html


def encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _told(timeline: Timeline, name: str) -> Timeline:
    names = {str(timeline.file): name}
    warning, error = (without_paths(text, names) for text in (timeline.warning, timeline.error))
    return replace(timeline, warning=warning, error=error)
