"""A teacher that is only a table: an outside model's probabilities for each file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeGuard

import numpy as np
from xxhash import xxh3_128_hexdigest

from soundscene.datasets import (
    Clip,
    NamedFiles,
    Predicted,
    Relabel,
    Submission,
    read_predictions,
    translation,
)
from soundscene.errors import DatasetError
from soundscene.examples import UNLABELLED, Example, clips_of
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, load
from soundscene.model.fusion import Floats, soften
from soundscene.model.provenance import ClipSet, Provenance

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl")


def load_teacher(
    teacher: ModelLike | Submission | None, relabel: Relabel | None, threads: int | None
) -> Model | Submission | None:
    """What is loaded already is passed through."""
    if teacher is None or isinstance(teacher, Submission):
        return teacher
    if _is_score_table(teacher):
        return read_scores(teacher, relabel)
    return load(teacher, threads=threads)


def _is_score_table(teacher: object) -> TypeGuard[PathLike]:
    """A model is a folder, a zip archive, a name, or a TOML file of tags."""
    if not isinstance(teacher, str | os.PathLike) or os.path.isdir(teacher):
        return False
    suffix = Path(teacher).suffix.lower()
    return suffix in TABLE_SUFFIXES or (os.path.isfile(teacher) and suffix not in (".toml", ".zip"))


def read_scores(path: PathLike, relabel: Relabel | None = None) -> Submission:
    """Columns that `relabel` merges are added up."""
    table = read_predictions(path)
    if not any(row.scores for row in table.rows):
        raise DatasetError(
            f"{path} has labels but no scores. A teacher needs a column of probabilities for each "
            "class."
        )
    new = translation(_columns(table.rows), (), relabel)
    return replace(table, rows=[row._replace(scores=_merged(row, new)) for row in table.rows])


@dataclass(frozen=True)
class TableTeacher:
    scores: Mapping[str, Floats]  # by path, for the student's classes
    identity: str
    provenance: Provenance

    @classmethod
    def of(
        cls,
        table: Submission,
        known: Sequence[Clip],
        examples: Sequence[Example],
        classes: Sequence[str],
    ) -> Self:
        """`known` are all the clips that a row may mean, and `examples` those that need one."""
        clips = clips_of(examples)
        rows = _rows(table, known, clips)
        own = translation(_columns(rows.values()), classes)
        if unknown := sorted({clip.label for clip in clips} - {UNLABELLED, *own.values()}):
            raise DatasetError(
                f"{table.name} has no scores for {', '.join(unknown)}. Give each class a column."
            )
        scores = {}
        for path, row in rows.items():
            by_class = _merged(row, own)
            scores[path] = np.array([by_class.get(name, 0.0) for name in classes])
            if not scores[path].any():
                raise DatasetError(
                    f"{table.name}, row {row.line}: every score of the dataset's classes is zero."
                )
        identity = xxh3_128_hexdigest(np.array([scores[clip.path] for clip in clips]).tobytes())
        # The table's model was most likely trained on these, validation clips and all.
        return cls(scores, identity, Provenance(trained=ClipSet.of(examples)))

    def targets(self, examples: Sequence[Example], temperature: float) -> Floats:
        """Softened probabilities, as (examples, classes). Every window has those of its file."""
        with np.errstate(divide="ignore"):
            return soften(np.log([self.scores[e.clip.path] for e in examples]), temperature)


def _columns(rows: Iterable[Predicted]) -> set[str]:
    return {name for row in rows for name in row.scores or ()}


def _merged(row: Predicted, new_names: Mapping[str, str]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for name, score in (row.scores or {}).items():
        sums[new_names[name]] += score
    return dict(sums)


def _rows(table: Submission, known: Sequence[Clip], clips: Sequence[Clip]) -> dict[str, Predicted]:
    """By path, one for each of `clips`."""
    files, wanted = NamedFiles(known), {clip.path for clip in clips}
    if len(wanted) < len(clips):
        raise DatasetError(
            f"The dataset has several clips in one file, but {table.name} has one row for each "
            "file. Cut the clips into files, or give --teacher a model."
        )
    rows: dict[str, Predicted] = {}
    for row in table.rows:
        path = files.find(row.name, f"{table.name}, row {row.line}")
        if path in wanted and row.scores and (first := rows.setdefault(path, row)) is not row:
            raise DatasetError(
                f"{table.name} lists {row.name} twice, in rows {first.line} and {row.line}. "
                "Remove one."
            )
    if missing := [clip.name for clip in clips if clip.path not in rows]:
        raise DatasetError(
            f"{table.name} has no scores for {len(missing)} of the {len(clips)} clips to train "
            f"on, such as {missing[0]}."
        )
    return rows
