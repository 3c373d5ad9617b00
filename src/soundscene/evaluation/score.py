"""Score any system's output file against a dataset's labels. No audio is needed."""

from dataclasses import replace

from soundscene.datasets import (
    Data,
    NamedFiles,
    Relabel,
    held_out_clips,
    load_dataset,
    read_predictions,
    translation,
)
from soundscene.errors import DatasetError, suggestion
from soundscene.evaluation.result import Evaluation, Outcome, measure, relabelled
from soundscene.files import PathLike

NAMES_SHOWN = 3


def score(
    predictions: PathLike,
    data: Data,
    *,
    fold: int | None = None,
    relabel: Relabel | None = None,
) -> Evaluation:
    """Each clip of `fold`, else of the test split, else of `data`, must have exactly one row."""
    manifest = load_dataset(data, relabel=relabel)
    clips = held_out_clips(manifest, fold=fold)
    wanted = {clip.path: clip for clip in clips}
    if len(wanted) < len(clips):
        raise DatasetError(
            f"{manifest.name} lists a file more than once, but a predictions file has one row for "
            "each file. Use `soundscene evaluate` for spans."
        )

    rows = read_predictions(predictions).rows
    said = {name for row in rows for name in (row.label, *(row.scores or ())) if name}
    mapping = translation(said, manifest.classes, relabel)
    files = NamedFiles(manifest.clips)
    outcomes: dict[str, Outcome] = {}
    lines: dict[str, int] = {}
    for name, label, scores, line in rows:
        path = files.find(name, f"{predictions}, row {line}")
        if path not in wanted:
            continue
        if path in lines:
            raise DatasetError(
                f"{predictions} lists {name} twice, in rows {lines[path]} and {line}. Remove one."
            )
        if scores and not any(scores.values()):
            raise DatasetError(f"{predictions}, row {line}: every score is zero.")
        lines[path] = line
        outcomes[path] = relabelled(Outcome(wanted[path], label, scores), mapping)

    if missing := [clip.name for clip in clips if clip.path not in outcomes]:
        raise DatasetError(
            f"{predictions} has no row for {len(missing)} of the {len(clips)} clips to score, "
            f"such as {', '.join(missing[:NAMES_SHOWN])}."
        )
    for path, outcome in outcomes.items():
        if outcome.label and outcome.label not in (*manifest.classes, *(outcome.scores or ())):
            raise DatasetError(
                f"{predictions}, row {lines[path]}: {manifest.name} has no class "
                f"{outcome.label}. {suggestion(outcome.label, manifest.classes)}"
            )
    if not any(outcome.label in manifest.classes for outcome in outcomes.values()):
        raise DatasetError(
            f"{predictions} names none of the classes of {manifest.name}. Map them with --relabel."
        )

    trained_on = (c for c in manifest.clips if c.split == "train" or fold not in (None, c.fold))
    devices = {clip.device for clip in trained_on if clip.device}
    evaluation = measure([outcomes[clip.path] for clip in clips], trained_devices=devices)
    extra = len(rows) - len(outcomes)
    notes = [f"Ignored {extra} rows that name no clip to score."] if extra else []
    return replace(evaluation, extra_rows=extra, notes=notes, manifest=manifest, fold=fold)
