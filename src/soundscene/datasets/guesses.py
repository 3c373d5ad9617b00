"""The mark on a model's guess in a label file. A person who checks the label takes it off."""

import re

_MARK = re.compile(r"\(\s*guess\b", re.IGNORECASE)


def marked_as_guess(label: str, *, unfamiliar: bool = False) -> str:
    return f"{label} (guess, unfamiliar)" if unfamiliar else f"{label} (guess)"


def is_guess(label: str) -> bool:
    return bool(_MARK.search(label))
