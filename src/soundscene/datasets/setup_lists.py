"""The split or the folds that the lists in a DCASE set's `evaluation_setup/` give."""

import re
from pathlib import Path
from typing import NamedTuple

from soundscene.datasets.file_column import file_names, read_file_list
from soundscene.datasets.manifest import Split
from soundscene.errors import DatasetError

SETUP_FOLDER = "evaluation_setup"

_COLUMNS = {"file": ("filename", "file")}
_LIST = re.compile(r"fold(\d+)_(train|test|evaluate)\.(csv|txt)")


class Setup(NamedTuple):
    """By file name. One pair of lists is a split, and several are folds."""

    splits: dict[str, Split]
    folds: dict[str, int]


def read_setup(root: Path) -> Setup:
    folder = root / SETUP_FOLDER
    found = (_LIST.fullmatch(path.name) for path in sorted(folder.glob("fold*"), reverse=True))
    lists = {(int(name[1]), name[2]): folder / name[0] for name in found if name}

    def listed(fold: int, *parts: str) -> list[str]:
        for part in parts:
            if (fold, part) in lists:
                return file_names(read_file_list(lists[fold, part], _COLUMNS))
        raise DatasetError(f"{folder} lacks fold{fold}_{parts[0]}. Add it, or remove that folder.")

    setup = Setup({}, {})
    numbers = sorted({fold for fold, _ in lists})
    if len(numbers) == 1:
        setup.splits.update(dict.fromkeys(listed(numbers[0], "train"), "train"))
        for name in listed(numbers[0], "test", "evaluate"):
            if setup.splits.setdefault(name, "test") != "test":
                raise DatasetError(
                    f"{folder} lists {name} for both training and testing. Keep it in one list."
                )
        return setup
    for fold in numbers:
        for name in listed(fold, "test", "evaluate"):
            if (first := setup.folds.setdefault(name, fold)) != fold:
                raise DatasetError(
                    f"{folder} tests {name} in folds {first} and {fold}. Keep it in one list."
                )
    return setup
