from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene.datasets import (
    Clip,
    Manifest,
    held_out_clips,
    training_clips,
    validation_split,
    with_folds,
)
from soundscene.errors import DatasetError, UsageError


def clips_of(rows, root="/data"):
    """From (label, location, split, fold); without a location the file is one."""
    clips = []
    for n, (label, location, *sides) in enumerate(rows):
        path = f"{root}/{n}.wav"
        clips.append(Clip(path, f"{n}.wav", label, location or path, root, None, None, *sides))
    return clips


def grid(locations, clips=2):
    return clips_of((c, f"{c}{n}") for c in "abc" for n in range(locations) for _ in range(clips))


def places(clips):
    return {clip.place for clip in clips}


def names(clips):
    return {clip.name.removesuffix(".wav") for clip in clips}


labels, locations = st.sampled_from("abcd"), st.sampled_from([None, *"123456789"])
rows = st.lists(st.tuples(labels, locations), min_size=1, max_size=60)
shares, seeds = st.floats(0, 0.99), st.integers(0, 2**40)
splits = st.sampled_from([None, "train", "train", "validation", "test"])


@given(rows, shares, shares, seeds)
def test_validation_is_whole_nested_locations_and_leaves_every_class(rows, one, other, seed):
    clips = clips_of(rows)
    _, small = validation_split(clips, share=min(one, other), seed=seed)
    train, large = validation_split(clips, share=max(one, other), seed=seed)
    assert Counter(train + large) == Counter(clips)
    assert not places(train) & places(large)
    assert set(small) <= set(large)
    assert {clip.label for clip in train} == {clip.label for clip in clips}


@given(rows, shares, seeds, st.booleans(), st.data())
def test_validation_depends_on_neither_order_nor_folder(rows, share, seed, by_location, data):
    moved = data.draw(st.permutations(clips_of(rows, root="/elsewhere")))
    settings = {"share": share, "seed": seed, "by_location": by_location}
    here = validation_split(clips_of(rows), **settings)[1]
    assert names(validation_split(moved, **settings)[1]) == names(here)


@pytest.mark.parametrize(("share", "each"), [(0, 0), (0.01, 2), (0.15, 6), (0.3, 12), (0.99, 38)])
def test_each_class_gives_its_share(share, each):
    _, validation = validation_split(grid(20), share=share, seed=1)
    assert Counter(clip.label for clip in validation) == Counter(a=each, b=each, c=each)


def test_seeds_draw_differently():
    draws = {frozenset(validation_split(grid(20), share=0.3, seed=seed)[1]) for seed in range(5)}
    assert len(draws) == 5


@pytest.mark.parametrize("seed", range(4))
def test_a_class_keeps_its_only_location_and_its_main_one(seed):
    clips = clips_of([("a", "only")] * 3 + [("b", "main")] * 9 + [("b", "minor")])
    assert [c.location for c in validation_split(clips, share=0.3, seed=seed)[1]] == ["minor"]


def test_walks_through_every_class_give_only_the_share():
    clips = clips_of((label, f"walk{n}") for n in range(10) for label in "abcde")
    assert len(places(validation_split(clips, share=0.2, seed=0)[1])) == 2


def test_drawing_clips_cuts_locations():
    train, validation = validation_split(grid(1, 20), share=0.15, seed=0, by_location=False)
    assert (len(validation), places(validation)) == (9, places(train))


def test_a_datasets_own_validation_is_used_where_it_cuts_nothing():
    clips = clips_of(
        [
            ("a", "1", "train"),
            ("a", "2", "validation"),
            ("a", "1", "validation"),
            ("b", "3", "validation"),
        ]
    )
    train, validation = validation_split(clips, share=0.9, seed=0)
    assert (names(train), names(validation)) == ({"0", "2", "3"}, {"1"})


@given(st.lists(st.tuples(labels, locations, splits, st.integers(1, 3)), min_size=1), st.booleans())
def test_training_never_meets_a_held_out_location(rows, use_fold):
    manifest = Manifest.of(clips_of([*rows, ("a", "x", "train", 9), ("a", "y", "test", 1)]), "data")
    fold = 1 if use_fold else None
    training = training_clips(manifest, fold=fold)
    assert not places(training) & places(held_out_clips(manifest, fold=fold))
    assert not places(training) & places(held_out_clips(manifest))
    assert {clip.split for clip in training} <= {"train", "validation"}


def test_the_sides_of_a_split(caplog):
    sides = [("1", "train"), ("2", "validation"), ("3", "test"), ("4", None), ("3", "train")]
    manifest = Manifest.of(clips_of(("a", *side) for side in sides), "data")
    assert names(training_clips(manifest)) == {"0", "1"}
    assert "Left out 1 training clips" in caplog.text
    assert names(held_out_clips(manifest)) == {"2"}
    assert training_clips(manifest, everything=True) == list(manifest.clips)


def test_one_clip_under_two_identifiers_is_not_trained_on():
    other, test = clips_of([("a", "1", "train"), ("a", "2", "test")])
    manifest = Manifest.of([other, test, test._replace(location="3", split="train")], "data")
    assert training_clips(manifest) == [other]


def test_without_a_split_every_clip_serves():
    manifest = Manifest.of(grid(2), "data")
    assert training_clips(manifest) == held_out_clips(manifest) == grid(2)


@given(rows, st.integers(2, 4), st.data())
def test_folds_are_whole_locations_in_any_order_and_none_is_empty(rows, count, data):
    clips = clips_of(rows + [("a", None)] * count)
    folded = with_folds(Manifest.of(clips, "data"), count)
    assert {clip.fold for clip in folded.clips} == set(folded.folds) == set(range(1, count + 1))
    assert len({(clip.place, clip.fold) for clip in folded.clips}) == len(places(clips))
    shuffled = Manifest.of(data.draw(st.permutations(clips)), "data")
    assert set(with_folds(shuffled, count).clips) == set(folded.clips)


def test_folds_spread_each_class_evenly():
    folded = with_folds(Manifest.of(grid(8), "data"))
    assert set(Counter((clip.fold, clip.label) for clip in folded.clips).values()) == {4}
    assert len(training_clips(folded, fold=2)) == 36


def test_what_cannot_be_split_says_why():
    manifest = Manifest.of(grid(1), "data")
    with pytest.raises(UsageError, match="data has no folds"):
        training_clips(manifest, fold=1)
    with pytest.raises(UsageError, match=r"no fold 0\. Choose from: 1, 2\."):
        held_out_clips(with_folds(manifest, 2), fold=0)
    with pytest.raises(DatasetError, match="too few locations for 4 folds: 3"):
        with_folds(manifest)
    with pytest.raises(UsageError, match="at least 2 folds"):
        with_folds(manifest, 1)
    with pytest.raises(UsageError, match="below 1"):
        validation_split(manifest.clips, share=15, seed=0)
    with pytest.raises(DatasetError, match="all are held out"):
        training_clips(Manifest.of(clips_of([("a", "1", "test")]), "data"))
