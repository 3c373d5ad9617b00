"""One spelling for each class, and maps that merge classes."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from soundscene.datasets.table import Row, read_table
from soundscene.datasets.tau import THREE_CLASSES
from soundscene.errors import DatasetError, UsageError, suggestion
from soundscene.files import PathLike

log = logging.getLogger(__name__)

Relabel = PathLike | Mapping[str, str]

RELABEL_COLUMNS = {
    "old label": ("from", "old", "old_label", "source", "original", "scene_label", "label"),
    "new label": ("to", "new", "new_label", "target", "merged", "group"),
}

# Marks that only part words or end a sentence. Those in `1.5`, `-1`, `A-` and `C#` mean more.
_PARTING = re.compile(r"[_./,;:!'’\"“”()]|[-‐–](?=.)")
_IN_NUMBER = re.compile(r"(?:^|(?<=[\d\W]))([-_./,:]\d)")
_INVISIBLE = re.compile(r"[\s\0\u200b\u200e\u200f\u2060\ufeff\xad]")


def place_key(name: str) -> str:
    """Equal for names that differ only by case, spaces or the way a letter is encoded."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """As `place_key`, and also equal for `city center`, `city_center` and `city-center.`."""
    parts = _IN_NUMBER.split(key := place_key(label))
    return "".join(p if at % 2 else _PARTING.sub("", p) for at, p in enumerate(parts)) or key


def respellings(labels: Iterable[str], key: Callable[[str], str] = label_key) -> dict[str, str]:
    """Map each spelling that must change to the commonest one of its kind."""
    counts = Counter(labels)
    tidy = {label: " ".join(unicodedata.normalize("NFC", label).split()) for label in counts}

    def rank(label: str) -> tuple[int, bool, bool, str]:
        # The later in sorted order is the one in lower case.
        is_plain = label.isprintable() and unicodedata.is_normalized("NFKC", tidy[label])
        return counts[label], tidy[label][-1:].isalnum(), is_plain, tidy[label]

    chosen = {key(label): tidy[label] for label in sorted(counts, key=rank)}
    return {label: new for label in counts if (new := chosen[key(label)]) != label}


def translation(
    names: Iterable[str], into: Iterable[str], relabel: Relabel | None = None
) -> dict[str, str]:
    """Each name, relabelled, and then spelled as it is among `into` if it is there."""
    pairs = {} if relabel is None else read_relabel(relabel)
    targets = {label_key(old): new for old, new in pairs.items()}
    exact = dict.fromkeys(into)
    spellings = {label_key(label): label for label in exact}
    relabelled = {name: targets.get(label_key(name), name) for name in names}
    return {
        name: new if new in exact else spellings.get(label_key(new), new)
        for name, new in relabelled.items()
    }


def read_relabel(relabel: Relabel) -> dict[str, str]:
    """Old label → new label, from `tau3`, a table of two columns or a mapping."""
    if isinstance(relabel, Mapping):
        if not all(isinstance(text, str) and text.strip() for p in relabel.items() for text in p):
            raise UsageError("A relabel map's labels must all be text, and none may be empty.")
        return dict(relabel)
    if relabel == "tau3":
        return dict(THREE_CLASSES)
    if not os.path.exists(relabel):
        raise UsageError(f"{relabel} is neither tau3 nor a table of old and new labels.")
    table = read_table(relabel, RELABEL_COLUMNS, required=[*RELABEL_COLUMNS], headerless=_is_pair)
    pairs = list(zip(table.filled("old label"), table.filled("new label"), strict=True))
    targets: dict[str, str] = {}
    for row, (old, new) in enumerate(pairs):
        earlier = targets.setdefault(label_key(old), new)
        if label_key(earlier) != label_key(new):
            raise table.error(row, f"{old!r} becomes both {earlier!r} and {new!r}. Keep one.")
    return dict(pairs)


def _is_pair(row: Row) -> bool:
    return len(row) > 1 and all(cell.strip() for cell in row[:2])


def relabelling(classes: Iterable[str], relabel: Relabel) -> dict[str, str]:
    """The new label of each class. A class that the map does not name keeps its own."""
    pairs, classes = read_relabel(relabel), list(classes)
    known = {label_key(label) for pair in pairs.items() for label in pair}
    kept = [label for label in classes if label_key(label) not in known]
    if kept == classes:
        hint = suggestion(next(iter(pairs), ""), classes)
        raise DatasetError(f"The relabel map names none of the dataset's classes. {hint}")
    if kept:
        log.info("Not in the relabel map, so left as they are: %s.", ", ".join(kept))
    return translation(classes, (), pairs)
