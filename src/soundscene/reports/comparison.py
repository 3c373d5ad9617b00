"""The table that `compare` gives."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from soundscene.reports.text import MISSING, decimal, percent, text_table
from soundscene.tabular import Cells, Tabular, html_table, prefixed

Columns = dict[str, list[str]]


@dataclass(frozen=True)
class PooledScores:
    """Pooled over folds and seeds. Intervals are of 95%, by bootstrap over locations."""

    accuracy: float
    interval: tuple[float, float]
    best: str  # the most accurate of the systems that had the most folds
    difference: float | None  # this accuracy less that of `best`, on the clips that both scored
    difference_interval: tuple[float, float] | None  # paired; None for `best` itself
    clips: int
    accuracy_by_seed: list[float]
    log_loss: float | None
    calibration_error: float | None
    by_class: dict[str, float]
    by_device: dict[str, float]
    by_city: dict[str, float]


@dataclass(frozen=True)
class Row(PooledScores):
    """One system, with its figures on the clips as they were recorded."""

    system: str
    settings: dict[str, Any]  # the swept ones
    folds: int  # how many it had
    convolved: PooledScores | None  # through the impulse responses
    parameters: int
    parameter_bytes: int
    macs_per_second: int
    training_seconds: float  # for one model, without features
    published: float | None  # only on the paper's own dataset and split


@dataclass(frozen=True)
class Comparison(Tabular):
    rows: list[Row]
    folds: list[int]  # empty when the dataset's own split, or its cities, were used
    hold_out: str | None
    training_clips: dict[str, int]  # what was left to train on without each city or device
    seeds: int
    challenge_baseline: float | None
    notes: list[str]
    failed: list[str]

    def to_rows(self) -> list[Cells]:
        """One for each system."""
        costs = ("parameters", "parameter_bytes", "macs_per_second", "training_seconds")
        return [
            {
                "system": row.system,
                **{key: _scalar(value) for key, value in row.settings.items()},
                "folds": row.folds,
                "clips": row.clips,
                **_cells(row),
                **prefixed("convolved", _cells(row.convolved) if row.convolved else None),
                **{name: getattr(row, name) for name in (*costs, "published")},
                **prefixed("device", row.by_device),
                **prefixed("city", row.by_city),
            }
            for row in self.rows
        ]

    def _repr_html_(self) -> str:
        return "".join(
            html_table([dict(zip(columns, row, strict=True)) for row in _lines(columns)], title)
            for title, columns in _tables(self, by_class=False)
        )


def comparison_text(comparison: Comparison, *, by_class: bool = False) -> str:
    parts = [
        f"{title}\n" * bool(title) + text_table([list(columns), *_lines(columns)])
        for title, columns in _tables(comparison, by_class=by_class)
    ]
    if baseline := comparison.challenge_baseline:
        parts.insert(1, f"Challenge baseline, as published: {percent(baseline)}")
    if len({row.folds for row in comparison.rows}) > 1:
        parts.append(
            "Accuracies over different folds cannot be compared. Differences can: each is on the "
            "clips that both systems scored."
        )
    return "\n\n".join(parts)


def _tables(comparison: Comparison, *, by_class: bool) -> list[tuple[str, Columns]]:
    rows = comparison.rows
    names = {"system": [row.system for row in rows]}
    if comparison.folds or comparison.hold_out == "city":
        names["folds"] = [str(row.folds) for row in rows]
    tables = [("", names | _figure_columns(rows) | _cost_columns(rows))]
    if convolved := [row.convolved for row in rows if row.convolved]:
        tables.append(("Through the impulse responses", names | _figure_columns(convolved)))
    if column := comparison.hold_out:
        groups = _group_columns(column, {r.system: getattr(r, f"by_{column}") for r in rows})
        if counts := comparison.training_clips:
            groups["training clips"] = [f"{counts[group]:,}" for group in groups[column]]
        tables.append((f"Each {column}, by models trained without it", groups))
    if by_class:
        tables.append(("", _group_columns("class", {row.system: row.by_class for row in rows})))
    return tables


def _figure_columns(figures: Sequence[PooledScores]) -> Columns:
    columns = {
        "accuracy": [percent(each.accuracy) for each in figures],
        "95% interval": ["{:.1%} to {:.1%}".format(*each.interval) for each in figures],
    }
    if len(figures) > 1:
        columns[f"points from {figures[0].best}"] = list(map(_difference_text, figures))
    columns["log loss"] = [decimal(each.log_loss) for each in figures]
    if len(figures[0].accuracy_by_seed) > 1:
        seeds = (each.accuracy_by_seed for each in figures)
        columns["seeds"] = [f"{min(each):.1%} to {max(each):.1%}" for each in seeds]
    return columns


def _difference_text(figures: PooledScores) -> str:
    if figures.difference is None or not (figures.difference or figures.difference_interval):
        return MISSING
    ends = " to ".join(f"{100 * end:+.1f}" for end in figures.difference_interval or ())
    return f"{100 * figures.difference:+.1f}" + f" ({ends})" * bool(ends)


def _cost_columns(rows: Sequence[Row]) -> Columns:
    columns = {
        "parameters": [f"{row.parameters:,}" for row in rows],
        "size": [f"{row.parameter_bytes / 1024:,.0f} KB" for row in rows],
        "MMAC/s": [f"{row.macs_per_second / 1e6:,.1f}" for row in rows],
        "training": [str(timedelta(seconds=round(row.training_seconds))) for row in rows],
    }
    if any(row.published for row in rows):
        columns["published"] = [f"{r.published:.2%}" if r.published else MISSING for r in rows]
    return columns


def _group_columns(title: str, by_system: Mapping[str, Mapping[str, float]]) -> Columns:
    groups = sorted({group for accuracies in by_system.values() for group in accuracies})
    figures = {name: [percent(each.get(g)) for g in groups] for name, each in by_system.items()}
    return {title: groups, **figures}


def _lines(columns: Columns) -> list[tuple[str, ...]]:
    return list(zip(*columns.values(), strict=True))


def _cells(figures: PooledScores) -> Cells:
    low, high = figures.difference_interval or (None, None)
    return {
        "accuracy": figures.accuracy,
        "accuracy_low": figures.interval[0],
        "accuracy_high": figures.interval[1],
        "difference": figures.difference,
        "difference_low": low,
        "difference_high": high,
        "log_loss": figures.log_loss,
        "calibration_error": figures.calibration_error,
    }


def _scalar(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value
