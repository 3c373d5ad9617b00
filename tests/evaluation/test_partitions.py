from itertools import product

import pytest

from soundscene import DatasetError, UsageError
from soundscene.datasets import Clip, Manifest
from soundscene.evaluation.partitions import partitions

# As in TAU Mobile, every device has recorded at every place.
CLIPS = [
    Clip(f"/{name}", name, label, f"{city}-{label}-{place}", "", device, city)
    for city, label, place, device in product(["lyon", "oslo"], ["bus", "park"], range(4), "abc")
    for name in [f"{city}-{label}-{place}-{device}.wav"]
]


@pytest.mark.parametrize(("column", "count", "training"), [("city", 2, 24), ("device", 12, 24)])
def test_each_clip_is_tested_once_by_a_model_new_to_its_group_and_place(column, count, training):
    parts, _ = partitions(Manifest.of(CLIPS, "all"), None, column)
    assert len(parts) == count
    assert sorted(c.name for part in parts for c in part.test) == sorted(c.name for c in CLIPS)
    for part in parts:
        assert len(part.training) == training  # of 48: half; or 2 of 3 devices in 3 of 4 folds
        assert {getattr(clip, column) for clip in part.test} == {part.group}
        assert part.group not in {getattr(clip, column) for clip in part.training}
        assert not {clip.place for clip in part.test} & {clip.place for clip in part.training}


def test_devices_that_only_the_test_split_has_share_a_model():
    clips = [c._replace(split="test" if c.city == "oslo" else "train") for c in CLIPS]
    clips = [c._replace(device=c.device.upper()) if c.city == "oslo" else c for c in clips]
    parts, folds = partitions(Manifest.of(clips, "all"), None, "device")
    assert [(part.name, part.group) for part in parts] == [("split", name) for name in "ABC"]
    assert folds == []


def test_what_cannot_be_held_out():
    with pytest.raises(DatasetError, match="only the city lyon"):
        partitions(Manifest.of(CLIPS[:24], "lyon"), None, "city")
    with pytest.raises(UsageError, match="Leave out --fold"):
        partitions(Manifest.of(CLIPS, "all"), 1, "city")
    clips = [
        c._replace(split="train" if c.device == "a" else "test", location=c.name) for c in CLIPS
    ]
    clips[0] = clips[0]._replace(split="test")
    with pytest.raises(DatasetError, match=r"All training clips .* the device a"):
        partitions(Manifest.of(clips, "all"), None, "device")
