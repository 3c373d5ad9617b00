"""An evaluation as a page: where the model fails, to look at and to hear."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundscene.audio import first_window
from soundscene.errors import UsageError
from soundscene.evaluation import Evaluation, Outcome
from soundscene.evaluation.metrics import reliability
from soundscene.files import PathLike, new_file, refuse_existing
from soundscene.model import ModelLike, load
from soundscene.model.spec import Epoch
from soundscene.reports.media import mp3_url, png_url
from soundscene.reports.pages import colours_of, render
from soundscene.timeline.picture import Painter

MISTAKES_SHOWN = 12
LONGEST_EXCERPT_SECONDS = 30
EXCERPT_COLUMNS = 400


class Mistake(NamedTuple):
    outcome: Outcome
    confidence: float
    picture: str
    sound: str


class Chart(NamedTuple):
    title: str
    top: float
    lines: dict[str, list[tuple[int, float]]]  # by name: the epoch and the value


def write_report(
    model: ModelLike, evaluation: Evaluation, out: PathLike, *, overwrite: bool = False
) -> None:
    """Write what `evaluate` found as one HTML file, which holds its own pictures and sound."""
    check_report(out, overwrite=overwrite)
    model = load(model)
    said = [(o.scores[o.label], o) for o in evaluation.outcomes if o.label and o.scores]
    confidence = np.array([sure for sure, _ in said])
    right = np.array([o.label == o.clip.label for _, o in said])
    wrong = [said[at] for at in np.argsort(-confidence, kind="stable") if not right[at]]
    page = render(
        "evaluation.html",
        model=model,
        evaluation=evaluation,
        colours=colours_of(list(dict.fromkeys([*model.classes, *evaluation.classes]))),
        reliability=reliability(confidence, right),
        curves=[
            (member, list(_charts(member.origin.validated_history or member.origin.history)))
            for member in model.spec.members
            if member.origin.history
        ],
        wrong=len(wrong),
        mistakes=[_mistake(outcome, sure) for sure, outcome in wrong[:MISTAKES_SHOWN]],
    )
    with new_file(out, overwrite=overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def check_report(out: PathLike, *, overwrite: bool) -> None:
    """Raise unless a report may be written at `out`."""
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report is a web page, so {out} must end in .html.")
    refuse_existing(out, overwrite=overwrite)


def _mistake(outcome: Outcome, confidence: float) -> Mistake:
    clip = outcome.clip
    excerpt = first_window(clip.path, LONGEST_EXCERPT_SECONDS, start=clip.start, end=clip.end)
    painter = Painter(
        excerpt.sample_rate, max((excerpt.end - excerpt.start) / EXCERPT_COLUMNS, 0.02)
    )
    painter.add(excerpt.samples)
    sound = mp3_url([excerpt.samples], excerpt.sample_rate, excerpt.level_db)
    return Mistake(outcome, confidence, png_url(painter.picture()), sound)


def _charts(history: Sequence[Epoch]) -> Iterator[Chart]:
    def line(field: str) -> list[tuple[int, float]]:
        values = enumerate((getattr(epoch, field) for epoch in history), 1)
        return [(epoch, value) for epoch, value in values if value is not None]

    losses = {"training": line("loss"), "validation": line("validation_loss")}
    highest = max((value for points in losses.values() for _, value in points), default=0)
    yield Chart("Loss", math.floor(highest) + 1, {k: v for k, v in losses.items() if v})
    if accuracy := line("validation_accuracy"):
        yield Chart("Accuracy", 1, {"validation": accuracy})
