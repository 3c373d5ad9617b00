"""Predict files and folders, and write the results as they come."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from soundscene.audio import Channel, find_audio, passed_over_text, pick_channels
from soundscene.datasets import with_listed_files
from soundscene.errors import AudioError, UsageError, suggestion
from soundscene.files import PathLike, growing_file
from soundscene.model import Model, ModelLike, Prediction, load
from soundscene.progress import progress
from soundscene.reports.predictions import FORMATS, Layout
from soundscene.workflows.results import check_result_file

log = logging.getLogger(__name__)

FORMAT_OF_ENDING = {"csv": "csv", "tsv": "dcase2020", "json": "jsonl", "jsonl": "jsonl"}

Audio = PathLike | Iterable[PathLike]


def predict(
    model: ModelLike,
    audio: Audio,
    *,
    tags: int = 0,
    channel: Channel = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Prediction]:
    """A prediction for each file, and for each recording in each folder, in order."""
    return _predictions(load(model, threads=threads), recordings(audio), tags, channel, scheduler)


def write_predictions(
    model: ModelLike,
    audio: Audio,
    out: PathLike | None = None,
    *,
    format: str | None = None,
    tags: int = 0,
    channel: Channel = None,
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write to `out`, or to standard output. Returns how many files failed."""
    ending = Path(out or "").suffix.lower().lstrip(".")
    format = format or FORMAT_OF_ENDING.get(ending, "table")
    if format not in FORMATS:
        raise UsageError(f"There is no format {format}. {suggestion(format, FORMATS)}")
    model, files = load(model, threads=threads), recordings(audio)
    predictions = _predictions(model, files, tags, channel, scheduler)
    if out is not None:
        check_result_file(Path(out), overwrite=overwrite)
    failed = 0
    with (
        growing_file(out, overwrite=overwrite) as stream,
        progress("Predicting", len(files), shown=not stream.isatty()) as advance,
    ):
        write = FORMATS[format](stream, Layout(model.classes, files, bool(tags)))
        for prediction in predictions:
            if format.startswith("dcase"):
                prediction = replace(prediction, file=_name_in_dataset(str(prediction.file)))
            write(prediction)
            stream.flush()
            advance()
            failed += prediction.status == "failed"
            if message := prediction.error or prediction.warning:
                log.warning("%s", message)
    return failed


def recordings(audio: Audio) -> list[str]:
    paths = with_listed_files(audio)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise UsageError("Give files or folders here. For an array, use the model's own methods.")
    found = find_audio(paths)
    if found.others:
        log.info("%s", passed_over_text(found.others))
    if not found.files:
        raise AudioError(f"There are no recordings in {', '.join(map(str, paths))}.")
    return [str(file) for file in found.files]


def _predictions(
    model: Model, files: list[str], tags: int, channel: Channel, scheduler: str | None
) -> Iterator[Prediction]:
    model.tagger(tags)  # A model without tags is refused before anything is written.
    sources = [pick_channels(file, channel) for file in files]
    return model.predict_many(sources, tags=tags, scheduler=scheduler)


def _name_in_dataset(file: str) -> str:
    """As a dataset's tables spell it, such as audio/0.wav; outside a dataset, as it was given."""
    path = Path(os.path.abspath(file))
    root = _dataset_root(path.parent)
    return (path.relative_to(root) if root else Path(file)).as_posix()


@lru_cache(maxsize=64)
def _dataset_root(folder: Path) -> Path | None:
    for root in (folder, *folder.parents[:2]):
        if (root / "evaluation_setup").is_dir() or (root / "meta.csv").is_file():
            return root
    return None
