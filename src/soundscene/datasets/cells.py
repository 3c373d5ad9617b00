"""What a cell means: numbers in either decimal convention, times, splits, folds, yes and no.

A parser's ValueError ends a sentence that `Table.parsed` begins with the row and the value.
"""

import math
import re
from collections.abc import Callable

from soundscene.datasets.manifest import Split
from soundscene.datasets.table import Table
from soundscene.errors import suggestion

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "validate": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
    "testing": "test",
    "evaluation": "test",
    "evaluate": "test",
    "eval": "test",
}
# Spreadsheets save TRUE in their own language, and reviews saved so must go on opening.
_YES = r"yes|y|x|ok|✓|✔|1([.,]0)?|true|wahr|vrai|verdadero|verdadeiro|vero|waar|ja|oui|s[iíì]"
_NO = r"no|n|-|0([.,]0)?|false|falsch|faux|falso|onwaar|nein|nee|non"

_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# Spreadsheets save numbers as they show them. With two marks or a space, that needs no guess.
_GROUPED = re.compile(r"[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")


def parse_split(text: str) -> Split:
    if text.casefold() not in SPLIT_WORDS:
        known = ("train", "validation", "test")
        raise ValueError(f"is not a split. {suggestion(text.casefold(), known)}")
    return SPLIT_WORDS[text.casefold()]


def parse_fold(text: str) -> int:
    if not (match := re.fullmatch(r"(?:fold[ _-]?)?(\d{1,6})(?:[.,]0+)?", text.casefold())):
        raise ValueError("is not a whole number. Number the folds 1, 2, 3 and so on.")
    return int(match[1])


def parse_yes(text: str) -> bool:
    if not re.fullmatch(f"{_YES}|{_NO}", text.casefold()):
        raise ValueError("is neither yes nor no. Write yes, or leave the cell empty.")
    return bool(re.fullmatch(_YES, text.casefold()))


def parse_number(text: str) -> float:
    """A finite number of at least 0. A lone comma or point is the decimal mark."""
    if not _THOUSANDS.fullmatch(text):
        grouped = _GROUPED.fullmatch(text)
        text = text.replace(grouped[1], "") if grouped else text
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError("is not a number of 0 or more.")
    return number


def parse_probability(text: str) -> float:
    percent = text.endswith("%")
    number = parse_number(text.removesuffix("%").strip()) / (100 if percent else 1)
    if number > 1.001:  # rounding may overshoot
        raise ValueError("is not a probability. Give scores from 0 to 1.")
    return number


def seconds_parser(table: Table, *roles: str) -> Callable[[str], float]:
    """A parser for the times in these columns, which together show what `1,234` means."""
    texts = {_without_unit(text) for role in roles for text in set(table.cells(role))}
    clear = (text for text in texts if not _THOUSANDS.fullmatch(text))
    marks = {mark[1] for text in clear if (mark := re.search(r"([.,])\d+$", text))}
    # Spreadsheets choose the semicolon where the comma is the decimal mark.
    decimal_marks = marks or ({".", ","} if table.delimiter == ";" else {"."})

    def parse(text: str) -> float:
        text = _without_unit(text)
        if _THOUSANDS.fullmatch(text) and text[-4] not in decimal_marks:
            whole, part = text[:-4], text[-3:]
            raise ValueError(
                f"may have a decimal mark or a thousands separator. "
                f"Write {whole}{text[-4]}{part}0 or {whole}{part}."
            )
        if clock := _CLOCK.fullmatch(text):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + parse_number(clock[3])
        try:
            return parse_number(text)
        except ValueError:
            raise ValueError("is not a time. Give seconds from the file's start.") from None

    return parse


def _without_unit(time: str) -> str:
    return time.removesuffix("s").strip()
