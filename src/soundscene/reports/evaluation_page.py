"""An evaluation as a page: where the model fails, to look at and to hear."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundscene.audio import first_window
from soundscene.audio.identity import name_of
from soundscene.errors import UsageError
from soundscene.evaluation import Evaluation, Outcome
from soundscene.evaluation.metrics import reliability
from soundscene.files import PathLike, new_file, refuse_existing
from soundscene.model import ModelLike, load
from soundscene.model.spec import Epoch, Member
from soundscene.reports.links import without_paths
from soundscene.reports.media import RAMP, mp3_url, png_url
from soundscene.reports.pages import colours_of, render
from soundscene.reports.timeline_page import frequency_marks
from soundscene.timeline.names import public_names
from soundscene.timeline.picture import Painter

MISTAKES_SHOWN = 12
MOST_EXCERPTS = 48  # Each adds about 150 KB for ten seconds.
MESSAGES_SHOWN = 50
LONGEST_EXCERPT_SECONDS = 30
EXCERPT_COLUMNS = 400

Cell = tuple[str, str | None]  # the true class, and the model's; None for silence


class Mistake(NamedTuple):
    outcome: Outcome
    seconds: float
    picture: str
    frequencies: list[tuple[str, float]]  # each mark's text, and its height from 0 to 1
    sound: str | None


class Chart(NamedTuple):
    title: str
    top: float
    lines: dict[str, list[tuple[int, float]]]  # by name: the epoch and the value


class Curves(NamedTuple):
    member: str
    charts: list[Chart]
    epochs: int
    chosen_epoch: int
    retrained: bool  # the curves are of the run that chose the epoch, and not of the model's own


def write_report(
    model: ModelLike,
    evaluation: Evaluation,
    out: PathLike,
    *,
    sound: bool = True,
    overwrite: bool = False,
) -> None:
    """Write what `evaluate` found as one HTML file, which holds its own pictures and `sound`."""
    check_report(out, overwrite=overwrite)
    model, outcomes = load(model), evaluation.outcomes
    ranked = sorted(outcomes, key=lambda outcome: -(outcome.confidence or 0))
    cells: dict[Cell, list[Outcome]] = defaultdict(list)
    for outcome in ranked:
        cells[outcome.clip.label, outcome.label].append(outcome)
    said = [outcome for outcome in ranked if outcome.confidence is not None]
    clips = evaluation.manifest.clips if evaluation.manifest else [o.clip for o in outcomes]
    files = list(dict.fromkeys(clip.path for clip in clips))
    names = dict(zip(files, public_names(files)[1], strict=True))
    page = render(
        "evaluation.html",
        model=model,
        evaluation=evaluation,
        data=_data_text(evaluation),
        responses=len({outcome.impulse_response for outcome in outcomes} - {None}),
        names=names,
        notes=_public(evaluation.notes, names),
        failures=_public(evaluation.failed, names),
        colours=colours_of(list(dict.fromkeys([*model.classes, *evaluation.classes]))),
        ramp=", ".join("rgb({} {} {})".format(*colour) for colour in RAMP),
        reliability=reliability(
            np.array([o.confidence for o in said]), np.array([o.correct for o in said])
        ),
        curves=[_curves(member) for member in model.spec.members if member.origin.history],
        cells=dict(sorted(cells.items(), key=lambda cell: -len(cell[1]))),
        wrong=sum(not outcome.correct for outcome in outcomes),
        excerpts=[_excerpt(outcome, sound) for outcome in _worth_playing(said, cells)],
        shown=MISTAKES_SHOWN,
    )
    with new_file(out, overwrite=overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def check_report(out: PathLike, *, overwrite: bool) -> None:
    """Raise unless a report may be written at `out`."""
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"A report is a web page, so {out} must end in .html.")
    refuse_existing(out, overwrite=overwrite)


def _data_text(evaluation: Evaluation) -> str:
    """Such as: fold 1 of “scenes”."""
    if not (manifest := evaluation.manifest):
        return ""
    sources = " + ".join(filter(None, map(_source_name, manifest.name.split(" + "))))
    name = f"“{sources}”" if sources else "the data"
    if evaluation.fold is not None:
        return f"fold {evaluation.fold} of {name}"
    is_split = any(clip.split == "test" for clip in manifest.clips)
    return f"the test split of {name}" if is_split else name


def _source_name(source: str) -> str:
    """A folder's name, or a table's with that of its folder, unless the folder is a user's."""
    if not os.path.exists(source):
        return os.path.basename(source)
    folder, [name] = public_names([os.path.join(source, "_") if os.path.isdir(source) else source])
    return folder if os.path.isdir(source) else f"{folder}/{name}".lstrip("/")


def _public(messages: Sequence[str], names: Mapping[str, str]) -> list[str | None]:
    shown = messages[:MESSAGES_SHOWN]
    text = "".join(shown)
    named = {path: name for path, name in names.items() if name_of(os.path.basename(path)) in text}
    more = [f"And {len(messages) - len(shown)} more."] * (len(messages) > len(shown))
    return [*(without_paths(message, named) for message in shown), *more]


def _worth_playing(ranked: Sequence[Outcome], cells: Mapping[Cell, list[Outcome]]) -> list[Outcome]:
    """The most confident mistakes, and then those of each cell in turn, the fullest cell first."""
    wrong = [outcome for outcome in ranked if not outcome.correct]
    confusions = [each for (truth, said), each in cells.items() if said not in (truth, None)]
    turns = zip_longest(*sorted(confusions, key=len, reverse=True))
    in_order = [*wrong[:MISTAKES_SHOWN], *(o for turn in turns for o in turn if o)]
    chosen = set(list(dict.fromkeys(outcome.clip for outcome in in_order))[:MOST_EXCERPTS])
    return [outcome for outcome in wrong if outcome.clip in chosen]


def _excerpt(outcome: Outcome, sound: bool) -> Mistake:
    clip = outcome.clip
    window = first_window(clip.path, LONGEST_EXCERPT_SECONDS, start=clip.start, end=clip.end)
    if outcome.impulse_response:
        window = outcome.impulse_response(window)
    seconds = window.end - window.start
    painter = Painter(window.sample_rate, max(seconds / EXCERPT_COLUMNS, 0.02))
    painter.add(window.samples)
    picture = painter.picture()
    mp3 = mp3_url([window.samples], window.sample_rate, window.level_db) if sound else None
    return Mistake(outcome, seconds, png_url(picture), frequency_marks(picture), mp3)


def _curves(member: Member) -> Curves:
    origin = member.origin
    history, retrained = origin.validated_history or origin.history, bool(origin.validated_history)
    # A retraining runs up to the epoch that the validated run chose.
    chosen = len(origin.history) if retrained else origin.kept_epoch or len(history)
    return Curves(member.name, list(_charts(history)), len(history), chosen, retrained)


def _charts(history: Sequence[Epoch]) -> Iterator[Chart]:
    def line(field: str) -> list[tuple[int, float]]:
        values = enumerate((getattr(epoch, field) for epoch in history), 1)
        return [(epoch, value) for epoch, value in values if value is not None]

    losses = {"training": line("loss"), "validation": line("validation_loss")}
    highest = max((value for points in losses.values() for _, value in points), default=0)
    yield Chart("Loss", math.floor(highest) + 1, {k: v for k, v in losses.items() if v})
    if accuracy := line("validation_accuracy"):
        yield Chart("Accuracy", 1, {"validation": accuracy})
