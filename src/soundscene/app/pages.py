"""The app's four screens."""

from collections import Counter
from functools import cached_property
from typing import Any

from soundscene.project import Project
from soundscene.project.timelines import project_survey, recording_timeline, scene_runs
from soundscene.reports.pages import COLOURS, model_text, render
from soundscene.reports.survey_page import survey_page
from soundscene.reports.timeline_page import review_page
from soundscene.reports.timelines import clock_text
from soundscene.timeline import Timeline, placements
from soundscene.timeline.clock import later, parse_zone
from soundscene.timeline.sites import Placement
from soundscene.workflows.timelines import FullScale, for_each_site

TABS = {"Label": "", "Recordings": "recordings", "Report": "report"}
ENCODERS = {"pretrained": "pretrained encoder", "statistics": "statistics only, with no encoder"}


class Pages:
    def __init__(
        self, project: Project, token: str, full_scale_db: FullScale | None, timezone: str | None
    ) -> None:
        self._project, self._token, self._zone = project, token, parse_zone(timezone)
        self._full_scale_db = {}
        if full_scale_db is not None:
            sites = sorted({site for site, _ in self._placements.values()})
            self._full_scale_db = for_each_site(full_scale_db, sites)

    def label(self) -> str:
        return self._render("app/label.html", "Label", encoder=ENCODERS[self._project.system.name])

    def recordings(self) -> str:
        project, rows = self._project, []
        files, finished, runs = project.recordings, project.embedder.finished, scene_runs(project)
        answers = Counter(mark.digest for mark in project.answers.marks() if mark.reviewed)
        for path, name in files.names.items():
            digest = files.digests.get(path, "")
            row: dict[str, Any] = {
                "name": name,
                "note": files.errors.get(path, "Not embedded yet."),
            }
            if digest in runs and digest in finished and not finished[digest].error:
                row |= {"note": None, "digest": digest, "seconds": finished[digest].seconds}
                row |= {"runs": runs[digest], "answers": answers[digest]}
            rows.append(row)
        return self._render(
            "app/recordings.html", "Recordings", {"recordings": rows, "palette": project.scenes}
        )

    def recording(self, digest: str) -> str:
        project = self._project
        timeline, classes = recording_timeline(project, digest)
        file, guesser = str(timeline.file), project.guesser
        is_guessed = guesser and classes is guesser.classes
        return review_page(
            self._placed(
                timeline,
                (self._placements if self._full_scale_db else placements([file], self._zone))[file],
            ),
            classes,
            model=f"first guesses of {model_text(guesser)}"
            if guesser and is_guessed
            else "labelled as the project stands",
            sound=self._url(f"sound/{digest}"),
            palette=list(dict.fromkeys([*project.scenes, *classes])),
            tabs=self._tabs("Recordings"),
        )

    def report(self) -> str:
        project = self._project
        if len(project.scenes) < 2:
            return self.message(
                "The report needs a model. Label two scenes or more first.", "Report"
            )
        survey = project_survey(project, self._placements, self._placed)
        digests = {str(t.file): t.digest for t in survey.timelines if not t.error}
        progress = project.progress()
        model = f"the project “{project.folder.name}” after {progress.answers} answers"
        left = progress.recordings_left
        return survey_page(
            survey,
            model=f"{model}, with {left} recordings still to come" if left else model,
            classes=project.scenes,
            pages={file: self._url(f"recording/{digest}") for file, digest in digests.items()},
            sounds={file: self._url(f"sound/{digest}") for file, digest in digests.items()},
            tabs=self._tabs("Report"),
        )

    def message(self, text: str, tab: str = "") -> str:
        return self._render("app/message.html", tab, text=text)

    def clock(self, file: str, seconds: float) -> str:
        """Empty where the recording's start is not known."""
        time = placements([file], self._zone)[file].start.time
        return clock_text(time and later(time, seconds))

    @cached_property
    def _placements(self) -> dict[str, Placement]:
        return placements(self._project.recordings.files, self._zone)

    def _placed(self, timeline: Timeline, placement: Placement) -> Timeline:
        return timeline.starting(placement.start).at_full_scale(
            self._full_scale_db.get(placement.site)
        )

    def _render(
        self, template: str, tab: str, data: dict[str, Any] | None = None, **values: Any
    ) -> str:
        data = {"colours": COLOURS, "palette": [], **(data or {})}
        return render(
            template, name=self._project.folder.name, data=data, tabs=self._tabs(tab), **values
        )

    def _tabs(self, current: str) -> list[tuple[str, str, bool]]:
        return [(title, self._url(path), title == current) for title, path in TABS.items()]

    def _url(self, path: str) -> str:
        return f"/{path}?token={self._token}"
