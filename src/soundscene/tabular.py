"""Results as tidy tables, for pandas and for Jupyter. Only `to_frame` imports pandas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from soundscene.errors import UsageError

if TYPE_CHECKING:
    import pandas

Cells = dict[str, object]  # one row, by column; each value is a scalar or None

ROWS_SHOWN = 40


class Tabular(ABC):
    """A result that is a table."""

    @abstractmethod
    def to_rows(self) -> list[Cells]:
        """The rows of `to_frame`, as dictionaries."""

    def to_frame(self) -> "pandas.DataFrame":
        return to_frame(self)

    def _repr_html_(self) -> str:
        return html_table(self.to_rows())


def to_frame(results: Tabular | Iterable[Tabular]) -> "pandas.DataFrame":
    """One DataFrame of a prediction, a timeline, an evaluation or a comparison, or of many."""
    try:
        import pandas
    except ImportError as error:
        raise UsageError("A DataFrame needs pandas. Install it: pip install pandas") from error
    many = isinstance(results, Iterable) and not isinstance(results, Tabular)
    rows = []
    for result in results if many else [results]:  # type: ignore[union-attr]
        if not isinstance(result, Tabular):
            raise UsageError(
                "to_frame takes predictions, timelines, evaluations or comparisons, "
                f"not a {type(result).__name__}."
            )
        rows += result.to_rows()
    return pandas.DataFrame(rows, columns=columns_of(rows))


def columns_of(rows: Iterable[Cells]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def prefixed(prefix: str, values: Mapping[str, object] | None) -> Cells:
    """A column for each entry, such as `score:park`."""
    return {f"{prefix}:{name}": value for name, value in (values or {}).items()}


def html_table(rows: Sequence[Cells], caption: str = "") -> str:
    """The first rows, without the columns that are empty in all of them."""
    shown = rows[:ROWS_SHOWN]
    columns = [c for c in columns_of(shown) if any(_cell(row.get(c)) for row in shown)]
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    lines = ("".join(f"<td>{_cell(row.get(c))}</td>" for c in columns) for row in shown)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    title = f"<p><b>{escape(caption)}</b></p>" if caption else ""
    more = f"<p>{len(shown)} of {len(rows)} rows</p>" if len(rows) > len(shown) else ""
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    # Jupyter would typeset whatever lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}{more}</div>'


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.3f}" if isinstance(value, float) else escape(str(value))
