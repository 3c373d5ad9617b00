"""Plain text for a terminal or a log."""

from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len

MISSING = "-"


def printable(text: str) -> str:
    """A name that holds a line break or a terminal's control code shows it as an escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def text_row(cells: Sequence[str], widths: Sequence[int], align: str) -> str:
    """`align` has a `<` or a `>` for each column."""
    padded = []
    for cell, width, side in zip(map(printable, cells), widths, align, strict=True):
        space = " " * (width - cell_len(cell))
        padded.append(cell + space if side == "<" else space + cell)
    return "  ".join(padded).rstrip()


def column_width(cells: Iterable[str]) -> int:
    return max(cell_len(printable(cell)) for cell in cells)


def text_table(rows: Sequence[Sequence[str]], align: str = "") -> str:
    """By default the first column is aligned left and the others right."""
    widths = [column_width(column) for column in zip(*rows, strict=True)]
    align = (align or "<").ljust(len(widths), ">")
    return "\n".join(text_row(row, widths, align) for row in rows)


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def tags_text(tags: Mapping[str, float]) -> str:
    """Parted by semicolons, because many names hold a comma."""
    return "; ".join(f"{name} {probability:.0%}" for name, probability in tags.items())


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:.3f}"
