"""The TAU Urban Acoustic Scenes sets: their file names, their split, and how to recognise them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import xxhash

from soundscene.datasets.manifest import Clip, Split
from soundscene.datasets.table import read_table
from soundscene.errors import DatasetError

SETUP_FOLDER = "evaluation_setup"

THREE_CLASSES = {
    "airport": "indoor",
    "metro_station": "indoor",
    "shopping_mall": "indoor",
    "park": "outdoor",
    "public_square": "outdoor",
    "street_pedestrian": "outdoor",
    "street_traffic": "outdoor",
    "bus": "transportation",
    "metro": "transportation",
    "tram": "transportation",
}
CITIES = frozenset(
    {"amsterdam", "barcelona", "helsinki", "lisbon", "london", "lyon"}
    | {"madrid", "milan", "paris", "prague", "stockholm", "vienna"}
)


class TauSet(NamedTuple):
    zenodo_record: int
    clips: int
    fingerprint: str


SETS = {
    "tau2019": TauSet(2589280, 14_400, "e077edc70ce69383"),
    "tau2020-mobile": TauSet(3819968, 23_035, "b8b53944ca96fa9b"),
    "tau2020-3class": TauSet(3670185, 14_400, "fab3ac7124e81a1f"),
    "tau2022-mobile": TauSet(6337421, 230_350, "38cf36fccdd3b754"),
}

# scene-city-location-segment[-subsegment]-device
_NAME = re.compile(
    r"^.*/[a-z_]++-([a-z_]++-[0-9]++)(?:-[0-9]++){1,2}-([a-z][0-9]*+)\.\w++$", re.MULTILINE
)


def locations_and_devices(paths: Sequence[str]) -> list[tuple[str, str]] | None:
    """What the file names say, if every one is named as TAU's are."""
    found = _NAME.findall("\n".join(paths).replace("\\", "/"))
    return found if len(found) == len(paths) else None


def read_split(root: Path) -> dict[str, Split]:
    """The side of each file that the dataset's own lists name; nothing where it has no lists."""
    train, test, evaluate = (
        root / SETUP_FOLDER / f"fold1_{part}.csv" for part in ("train", "test", "evaluate")
    )
    if not any(path.exists() for path in (train, test, evaluate)):
        return {}
    split: dict[str, Split] = dict.fromkeys(_listed(train), "train")
    for name in _listed(test if test.exists() else evaluate):
        if split.setdefault(name, "test") != "test":
            raise DatasetError(
                f"{train.parent} lists {name} for both training and testing. Keep it in one list."
            )
    return split


def _listed(path: Path) -> list[str]:
    names = read_table(path, {"file": ("filename", "file")}, required=["file"]).filled("file")
    return [name.replace("\\", "/") for name in names]


def recognise(clips: Sequence[Clip]) -> str | None:
    """The official set that has exactly these files, labels, locations and split."""
    candidates = {tau.fingerprint: name for name, tau in SETS.items() if tau.clips == len(clips)}
    return candidates.get(fingerprint(clips)) if candidates else None


def fingerprint(clips: Sequence[Clip]) -> str:
    rows = (f"{clip.name}\t{clip.label}\t{clip.location}\t{clip.split}" for clip in clips)
    return xxhash.xxh3_64_hexdigest("\n".join(sorted(rows)).encode(errors="replace"))
