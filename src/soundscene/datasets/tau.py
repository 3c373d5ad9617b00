"""The TAU Urban Acoustic Scenes sets: their file names, and how to recognise them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import xxhash

from soundscene.datasets.manifest import Clip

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


def recognise(clips: Sequence[Clip]) -> str | None:
    """The official set that has exactly these files, labels, locations and split."""
    candidates = {tau.fingerprint: name for name, tau in SETS.items() if tau.clips == len(clips)}
    return candidates.get(fingerprint(clips)) if candidates else None


def fingerprint(clips: Sequence[Clip]) -> str:
    rows = (f"{clip.name}\t{clip.label}\t{clip.location}\t{clip.split}" for clip in clips)
    return xxhash.xxh3_64_hexdigest("\n".join(sorted(rows)).encode(errors="replace"))
