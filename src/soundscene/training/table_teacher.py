"""A teacher that is only a table: an outside model's probabilities for each file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from soundscene.model.fusion import Floats, soften
from soundscene.model.provenance import ClipSet, Provenance

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl")


def is_score_table(teacher: object) -> TypeGuard[PathLike]:
    """A model is a folder, a zip archive, a name, or a TOML file of tags."""
    if not isinstance(teacher, str | os.PathLike) or os.path.isdir(teacher):
        return False
    suffix = Path(teacher).suffix.lower()
    return suffix in TABLE_SUFFIXES or (os.path.isfile(teacher) and suffix not in (".toml", ".zip"))


def read_scores(path: PathLike) -> Submission:
    table = read_predictions(path)
    if not any(row.scores for row in table.rows):
        raise DatasetError(
            f"{path} has labels but no scores. A teacher needs a column of probabilities for each "
            "class."
        )
    return table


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
        relabel: Relabel | None,
    ) -> Self:
        """`known` are all the clips that a row may mean, and `examples` those that need one."""
        clips = clips_of(examples)
        rows = _rows(table, known, clips)
        said = {name for row in rows.values() for name in row.scores or ()}
        own = translation(said, classes, relabel)
        if unknown := sorted({clip.label for clip in clips} - {UNLABELLED, *own.values()}):
            raise DatasetError(
                f"{table.name} has no scores for {', '.join(unknown)}. Give each class a column."
            )
        numbers, scores = {name: number for number, name in enumerate(classes)}, {}
        for path, row in rows.items():
            scores[path] = sums = np.zeros(len(classes))
            for name, score in (row.scores or {}).items():
                if own[name] in numbers:
                    sums[numbers[own[name]]] += score
            if not sums.any():
                raise DatasetError(
                    f"{table.name}, row {row.line}: every score of the dataset's classes is zero."
                )
        identity = xxh3_128_hexdigest(np.array([scores[clip.path] for clip in clips]).tobytes())
        # Nothing says what the model has heard. Most likely it is these, validation clips and all.
        return cls(scores, identity, Provenance(trained=ClipSet.of(examples)))

    def targets(self, examples: Sequence[Example], temperature: float) -> Floats:
        """Softened probabilities, as (examples, classes). Every window has those of its file."""
        with np.errstate(divide="ignore"):
            return soften(np.log([self.scores[e.clip.path] for e in examples]), temperature)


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
