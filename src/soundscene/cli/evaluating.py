"""`evaluate` and `score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import soundscene
from soundscene.cli.options import (
    Data,
    Datasets,
    Fold,
    Json,
    ModelFolder,
    Overwrite,
    Relabel,
    Threads,
    finish,
    print_json,
)

if TYPE_CHECKING:
    from soundscene.evaluation import Evaluation

ImpulseResponses = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Test each clip through one of these microphones or rooms."),
]


def evaluate(
    model: ModelFolder,
    data: Datasets,
    fold: Fold = None,
    impulse_responses: ImpulseResponses = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Picks each clip's response.")] = 0,
    relabel: Relabel = None,
    json: Json = False,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write one row for each clip.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page, with the worst mistakes to hear."),
    ] = None,
    no_sound: Annotated[bool, Option("--no-sound", help="Leave sound out of the page.")] = False,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure a model on labelled clips that it was not trained on.

    Example: soundscene evaluate model/ recordings/ --fold 1
    """
    if out:
        from soundscene.reports.outcomes import delimiter_of, write_outcomes
        from soundscene.workflows.results import check_result_file

        delimiter_of(out)
        check_result_file(out, overwrite=overwrite)
    if report:
        from soundscene.reports.evaluation_page import check_report, write_report

        check_report(report, overwrite=overwrite)
    evaluation = soundscene.evaluate(
        model,
        data,
        fold=fold,
        impulse_responses=impulse_responses,
        seed=seed,
        relabel=relabel,
        threads=threads,
    )
    if out:
        write_outcomes(evaluation, out, overwrite=overwrite)
    if report:
        write_report(model, evaluation, report, sound=not no_sound, overwrite=overwrite)
    _show(evaluation, json)


def score(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A DCASE submission, or what predict wrote.")
    ],
    data: Data,
    fold: Fold = None,
    relabel: Relabel = None,
    json: Json = False,
) -> None:
    """Measure any system's output file against a dataset's labels. No audio is needed.

    Example: soundscene score submission.csv TAU-urban-acoustic-scenes-2020-mobile-development/
    """
    _show(soundscene.score(predictions, data, fold=fold, relabel=relabel), json)


def _show(evaluation: "Evaluation", json: bool) -> None:
    from soundscene.reports.summaries import evaluation_text

    if json:
        print_json(evaluation.as_dict())
    else:
        print(evaluation_text(evaluation))
    finish(evaluation.notes, evaluation.failed)
