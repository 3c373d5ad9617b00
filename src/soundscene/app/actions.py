"""What the pages' scripts ask of the project. Each action gives back what to show next."""

from collections.abc import Callable
from math import isfinite
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from soundscene.errors import UsageError
from soundscene.files import numbered_names
from soundscene.project import Project, Question
from soundscene.project.marks import contradiction
from soundscene.reports.timelines import elapsed

Reply = dict[str, Any]


class FileSpan(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    digest: str = ""
    start: float
    end: float
    label: str | None = None


class Call(BaseModel):
    mode: Literal["questions", "found", "spot"] = "questions"
    stretches: list[FileSpan] = []  # that an answer is of
    current: FileSpan | None = None  # the question, if it is to stay
    found: list[FileSpan] = []  # what is left of a search
    scene: str = ""
    name: str = ""
    digest: str = ""
    cleared: list[FileSpan] = []
    marks: list[FileSpan] = []
    undoes: int | None = None  # the revision of an earlier correction


class Actions:
    """Each public method but `run` is an action."""

    def __init__(self, project: Project, clock: Callable[[str, float], str]) -> None:
        self._project, self._names, self._clock = project, project.recordings.names, clock

    def run(self, name: str, values: object) -> Reply:
        if name.startswith("_") or name == "run" or name not in vars(Actions):
            raise UsageError(f"There is no action {name}.")
        try:
            call = Call.model_validate(values)
        except ValidationError as error:
            raise UsageError(
                f"The request is not understood: {error.errors()[0]['msg']}."
            ) from error
        return getattr(self, name)(call)

    def next(self, call: Call, message: str = "") -> Reply:
        project, question = self._project, None
        if project.embedder.corpus and call.current:
            question = project.question_at(*self._span(call.current))
        elif project.embedder.corpus:
            question = project.random_question() if call.mode == "spot" else project.next_question()
        return {
            "message": message,
            "mode": call.mode,
            "question": question and self._shown(question, blind=call.mode == "spot"),
            "found": [self._shown(project.question_at(*self._span(each))) for each in call.found],
            **self.progress(call),
        }

    def progress(self, call: Call) -> Reply:
        project = self._project
        progress, last = project.progress(), project.answers.last_change()
        check = progress.spot_check
        return {
            "progress": {
                **progress._asdict(),
                "scenes": [scene._asdict() for scene in progress.scenes],
                "spot_check": check and {**check._asdict(), "interval": check.interval},
                "palette": project.scenes,
                "undoable": last and last.action,
                "notices": self._notices(),
            }
        }

    def answer(self, call: Call) -> Reply:
        project, scene = self._project, self._project.spelling(call.scene)
        if call.mode == "spot":
            verdict = project.label(*self._span(self._one(call)), scene, spot_check=True)
            return self.next(call, f"Saved as {scene}. The model had it {verdict}.")
        project.label_all(map(self._span, call.stretches), scene)
        what = (
            f"{len(call.stretches)} stretches"
            if call.stretches[1:]
            else self._where(self._one(call))
        )
        return self.next(call, f"Saved {what} as {scene}.")

    def skip(self, call: Call) -> Reply:
        self._project.label_all(map(self._span, call.stretches), None)
        return self.next(call, "Skipped: it will not be asked again.")

    def similar(self, call: Call) -> Reply:
        found = self._project.similar(*self._span(self._one(call)))
        return {"found": list(map(self._shown, found)), **self.progress(call)}

    def unlike(self, call: Call) -> Reply:
        return {
            "found": list(map(self._shown, self._project.unlike_labelled())),
            **self.progress(call),
        }

    def rename(self, call: Call) -> Reply:
        before = self._project.scenes
        name = self._project.rename(call.scene, call.name)
        verb = (
            "Merged {} into {}." if name in before and name != call.scene else "Renamed {} to {}."
        )
        return self.next(call, verb.format(call.scene, name))

    def remove(self, call: Call) -> Reply:
        self._project.remove(call.scene)
        return self.next(call, f"Removed {call.scene} and its answers. Undo brings them back.")

    def restart_spot_check(self, call: Call) -> Reply:
        self._project.restart_spot_check()
        return self.next(call, "The spot check counts from now on.")

    def undo(self, call: Call) -> Reply:
        if not (change := self._project.undo()):
            raise UsageError("There is nothing to undo.")
        # An answer's stretch is asked again, so that the next key corrects it. Only one that was
        # drawn at random may count in the spot check.
        if len(change.added) == 1 and not change.removed:
            digest, _, start, end = change.added[0][:4]
            if digest in self._project.recordings.paths and isfinite(end):
                call.current = FileSpan(digest=digest, start=start, end=end)
                call.mode = "spot" if change.added[0].spot_check else "questions"
        return self.next(call, f"Undid {change.action}.")

    def save_model(self, call: Call) -> Reply:
        out = next(
            path for path in numbered_names(self._project.folder / "model") if not path.exists()
        )
        model = self._project.save_model(out)
        return {"message": f"Saved a model of {len(model.classes)} scenes as {out}."}

    def marks(self, call: Call) -> Reply:
        spans = self._project.reviewed_spans().get(call.digest, [])
        return {
            "marks": [
                {"start": start, "end": min(end, 1e9), "label": label}
                for start, end, label in spans
            ]
        }

    def correct(self, call: Call) -> Reply:
        if call.undoes:
            self._project.undo(call.undoes)
            return self.marks(call)
        revision = self._project.correct(
            self._project.recordings.path_of(call.digest),
            [(span.start, span.end) for span in call.cleared],
            [(mark.start, mark.end, mark.label) for mark in call.marks],
        )
        return {**self.marks(call), "revision": revision}

    def _one(self, call: Call) -> FileSpan:
        if len(call.stretches) != 1:
            raise UsageError("Name one stretch.")
        return call.stretches[0]

    def _span(self, stretch: FileSpan) -> tuple[str, float, float]:
        return self._project.recordings.path_of(stretch.digest), stretch.start, stretch.end

    def _where(self, stretch: FileSpan) -> str:
        return f"{self._names[self._span(stretch)[0]]} at {elapsed(stretch.start)}"

    def _shown(self, question: Question, *, blind: bool = False) -> Reply:
        """In a spot check the model's guess would sway the answer."""
        scores = question.scores.items()
        return {
            "digest": question.digest,
            "name": self._names[question.file],
            "start": question.start,
            "end": question.end,
            "clock": self._clock(question.file, question.start),
            "level_db": question.level_db,
            "tags": list(question.tags.items()),
            "scores": [(name, None) for name in sorted(self._project.scenes)]
            if blind
            else list(scores),
        }

    def _notices(self) -> list[str]:
        project = self._project
        errors, marks = list(project.recordings.errors.values()), project.answers.marks()
        notices = [
            f"{path} is not there. Its labels still count." for path in project.recordings.missing
        ]
        if errors:
            more = f" The list of recordings names {len(errors) - 1} more." if errors[1:] else ""
            notices.append(f"Skipped: {errors[0]}{more}")
        if project.answers.unwritten:
            notices.append(
                f"{project.answers.unwritten} Your answers are kept. Close it in other programs."
            )
        if idle := sum(bool(m.label) and not (m.reviewed and m.digest) for m in marks):
            notices.append(
                f"{idle} of the rows in labels.csv do not count: each needs yes under reviewed, "
                "and a file that is in the project."
            )
        if clash := contradiction(marks):
            one, other = (
                f"{m.label or 'no scene'} from {m.start:g} s to {m.end:g} s" for m in clash
            )
            notices.append(
                f"labels.csv says of {clash[0].file} both {one} and {other}. Correct or delete one."
            )
        return [*filter(None, [project.failure]), *notices]
