"""The table that `compare` gives."""

from dataclasses import dataclass
from datetime import timedelta

from soundscene.reports.text import MISSING, decimal, percent, text_table


@dataclass(frozen=True)
class Row:
    """One system. Figures are pooled over folds and seeds."""

    system: str
    accuracy: float
    interval: tuple[float, float]  # 95%, by bootstrap over locations
    accuracy_by_seed: list[float]
    log_loss: float | None
    calibration_error: float | None
    parameters: int
    parameter_bytes: int
    macs_per_second: int
    training_seconds: float  # for one model, without features
    published: float | None  # only on the paper's own dataset and split
    by_class: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    rows: list[Row]
    folds: list[int]  # empty when the dataset's own split was used
    seeds: int
    challenge_baseline: float | None
    notes: list[str]
    failed: list[str]


def comparison_text(comparison: Comparison, *, by_class: bool = False) -> str:
    rows = comparison.rows
    columns = {
        "system": [row.system for row in rows],
        "accuracy": [percent(row.accuracy) for row in rows],
        "95% interval": ["{:.1%} to {:.1%}".format(*row.interval) for row in rows],
        "log loss": [decimal(row.log_loss) for row in rows],
        "parameters": [f"{row.parameters:,}" for row in rows],
        "size": [f"{row.parameter_bytes / 1024:,.0f} KB" for row in rows],
        "MMAC/s": [f"{row.macs_per_second / 1e6:,.1f}" for row in rows],
        "training": [str(timedelta(seconds=round(row.training_seconds))) for row in rows],
    }
    if comparison.seeds > 1:
        spans = [(min(row.accuracy_by_seed), max(row.accuracy_by_seed)) for row in rows]
        columns["seeds"] = [f"{low:.1%} to {high:.1%}" for low, high in spans]
    if any(row.published for row in rows):
        columns["published"] = [f"{r.published:.2%}" if r.published else MISSING for r in rows]
    parts = [text_table([list(columns), *zip(*columns.values(), strict=True)])]
    if comparison.challenge_baseline:
        parts.append(f"Challenge baseline, as published: {percent(comparison.challenge_baseline)}")
    if by_class:
        classes = sorted({name for row in rows for name in row.by_class})
        recalls = [(name, *(percent(row.by_class.get(name)) for row in rows)) for name in classes]
        parts.append(text_table([("class", *columns["system"]), *recalls]))
    return "\n\n".join(parts)
