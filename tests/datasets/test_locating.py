"""Saved corrections find their audio by its digest."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from soundscene.audio import file_digest, write_wav
from soundscene.datasets import check, load_dataset, locating, remember_recording, wilson_interval
from soundscene.datasets.corrections import read_corrections
from soundscene.errors import DatasetError

HEADER = "file,start,end,label,status,reviewed,digest\n"
WALK, OTHER = "card/north/20240528_060000.wav", "card/south/20240528_060000.wav"


@pytest.fixture(autouse=True)
def _card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
    names = WALK, OTHER, "card/north/20240528_070000.wav", "sorted/park/a.wav", "sorted/bus/b.wav"
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_wav(name, np.random.default_rng(seed).uniform(-0.1, 0.1, (1, 32_000)), 8000)


@pytest.fixture
def review(write):
    def review(file=WALK, table="Downloads/walk.csv", rows=("0,2,park,ok,yes", "2,4,bus,ok,yes")):
        lines = (f"{Path(file).name},{row},{file_digest(file)}\n" for row in rows)
        return write(table, HEADER + "".join(lines))

    return review


def found(*data):
    clips = load_dataset(data).clips
    return sorted((Path(c.path).relative_to(Path.cwd()).as_posix(), c.label) for c in clips)


@pytest.mark.parametrize("audio", ["card", "card/north", WALK])
@pytest.mark.parametrize("order", [1, -1])
def test_among_the_recordings_given_whose_folders_are_no_classes(review, audio, order):
    assert found(*[review(), audio][::order]) == [(WALK, "bus"), (WALK, "park")]


def test_a_renamed_recording_is_found_and_its_namesake_is_not_taken(review):
    table = review()
    shutil.move(WALK, "card/north/renamed.wav")
    shutil.copy(OTHER, "Downloads")
    assert {file for file, _ in found(table, "card")} == {"card/north/renamed.wav"}
    with pytest.raises(DatasetError, match=r"row 2: .* cannot be found.* is another recording"):
        load_dataset([table, OTHER])


def test_only_files_of_that_name_are_read(review, monkeypatch):
    table, read = review(OTHER), set()
    monkeypatch.setattr(locating, "file_digest", lambda f: read.add(Path(f).name) or file_digest(f))
    found(table, "card")
    assert read == {Path(OTHER).name}


def test_where_it_was_last_seen_unless_another_is_there_now(review):
    table = review()
    with pytest.raises(DatasetError, match="Name it, or its folder"):
        load_dataset(table)
    remember_recording(WALK)
    assert [label for _, label in found("sorted", table)] == ["bus", "park"] * 2
    shutil.copy(OTHER, WALK)
    with pytest.raises(DatasetError, match="cannot be found"):
        load_dataset(table)


def test_class_folders_stay_classes_and_are_overruled(review):
    table = review("sorted/park/a.wav", rows=["0,4,bus,ok,yes"])
    assert found(table, "sorted") == [("sorted/bus/b.wav", "bus"), ("sorted/park/a.wav", "bus")]


def test_a_site_may_be_named_like_a_scene(review):
    table = review(rows=["0,2,north,ok,yes", "2,4,bus,ok,yes"])
    assert found(table, "card") == [(WALK, "bus"), (WALK, "north")]


def test_a_folder_of_tables_with_empty_ones_and_others(review, write):
    review()
    review(OTHER, "Downloads/more/b.csv", ["0,1,tram,ok,yes", "1,2,,unsure,yes", "2,4,bus,ok,"])
    review(OTHER, "Downloads/guesses.csv", ["0,4,bus,ok,"])
    write("Downloads/header.csv", HEADER)
    write("Downloads/nothing.csv")
    write("Downloads/bank.csv", "date,amount\n1,2\n")
    assert found("Downloads", "card") == [(WALK, "bus"), (WALK, "park"), (OTHER, "tram")]
    assert check(["Downloads", "card"]).clips == 3
    with pytest.raises(DatasetError, match="no reviewed row"):
        load_dataset(["Downloads/header.csv", "card"])


def test_a_project_is_a_dataset_and_gives_its_spot_check(write):
    rows = ["0,1,Park,ok,yes,right", "1,2,bus,ok,yes,wrong", "2,3,,silent,yes,", "3,4,,unsure,yes,"]
    lines = "".join(f"{file_digest(WALK)},../{WALK},{row}\n" for row in rows)
    write("project/labels.csv", f"digest,file,start,end,label,status,reviewed,spot_check\n{lines}")
    write("project/project.json", "{}")
    assert found("project") == [(WALK, "Park"), (WALK, "bus")]
    copy = shutil.copy(WALK, "copy.wav")
    spans, spot_check, _ = read_corrections("project", [OTHER, copy], ["park"])
    assert spans == {copy: [(0, 1, "park"), (1, 2, "bus"), (2, 3, None)]}
    assert spot_check == (1, 2)


def test_a_row_without_a_digest_is_never_matched_by_name(write):
    row = "file,start,end,label,reviewed\n{},0,2,bus,yes\n".format
    table = write("a.csv", row(Path(WALK).absolute()))
    assert read_corrections(table, [OTHER, WALK], []).spans == {WALK: [(0, 2, "bus")]}
    with pytest.raises(DatasetError, match="has no digest"):
        read_corrections(write("b.csv", row(Path(WALK).name)), [WALK], [])


def test_a_digest_that_a_spreadsheet_spoiled_is_named(write):
    with pytest.raises(DatasetError, match=r"row 2: digest '1.2E\+31'"):
        load_dataset(write("a.csv", f"{HEADER}{WALK},0,2,bus,ok,yes,1.2E+31\n"))


@pytest.mark.parametrize(("right", "total"), [(0, 5), (17, 20), (30, 30), (410, 1000)])
def test_the_interval_is_scipys(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert wilson_interval(right, total) == pytest.approx(tuple(expected), abs=1e-6)
