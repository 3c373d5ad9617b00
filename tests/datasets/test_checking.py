import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest

from soundscene.audio import write_wav
from soundscene.datasets import check
from soundscene.datasets.checking import Amount, CutLocation, Duplicate
from soundscene.reports.checks import check_text

META = (
    "file,label,site,device,split,fold,start,end\n"
    "a.wav,park,1,zoom,train,1\nb.wav,bus,2,phone,test,2,1,2.55\nc.wav,bus,2,phone,,2\n"
)


@pytest.fixture
def checked(tmp_path, write):
    """Check a sound dataset with some rows added."""
    random = np.random.default_rng(0)
    for name, channels, rate in [("a", 1, 8000), ("b", 2, 8000), ("c", 1, 16000), ("d", 1, 8000)]:
        samples = random.uniform(-0.5, 0.5, (channels, round(2.5 * rate))).astype(np.float32)
        write_wav(tmp_path / f"{name}.wav", samples, rate)
    return lambda rows="": check(write("meta.csv", META + rows).parent, threads=2)


def test_a_sound_dataset_is_counted(checked, tmp_path):
    report = checked()
    assert report.ok
    assert (report.clips, report.locations, report.hours * 3600) == (3, 2, pytest.approx(6.5))
    assert report.classes == {"bus": Amount(2, 4 / 3600, 1), "park": Amount(1, 2.5 / 3600, 1)}
    assert list(report.splits) == ["test", "train", "unlisted"]
    assert {fold: amount.clips for fold, amount in report.folds.items()} == {1: 1, 2: 2}
    assert report.devices == {"phone": 2, "zoom": 1}
    assert (report.sample_rates, report.channels) == ({8000: 2, 16000: 1}, {1: 2, 2: 1})
    assert report.unlabelled == [str(tmp_path / "d.wav")]
    assert json.loads(json.dumps(asdict(report)))["classes"]["bus"]["clips"] == 2


def test_unreadable_files_are_listed_with_their_reasons(checked, write):
    write("empty.wav")
    report = checked("empty.wav,bus,3\ngone.wav,bus,3\n")
    assert not report.ok
    empty, gone = report.unreadable
    assert "is empty" in empty.reason
    assert "does not exist" in gone.reason


def test_a_file_cut_short_counts_for_what_is_there(checked, tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    report = checked()
    assert [problem.file for problem in report.partly_readable] == [str(path)]
    assert report.classes["park"].hours * 3600 == pytest.approx(1.25, abs=0.01)


def test_spans_outside_their_file_or_too_short(checked):
    report = checked("d.wav,bus,3,,,,3\nd.wav,bus,3,,,,0,9\nd.wav,bus,3,,,,1,1.01\n")
    assert not report.ok
    late, long = (problem.reason for problem in report.spans_outside)
    assert late.endswith("lasts 2.5 s, but a span of bus starts at 3 s.")
    assert long.endswith("ends at 9 s.")
    assert len(report.too_short) == 1


@pytest.mark.parametrize(
    ("row", "labels_differ", "sides_differ"),
    [("park,3,,train", False, False), ("bus,3,,train", True, False), ("park,3,,test", False, True)],
)
def test_duplicates_are_found_by_content(checked, tmp_path, row, labels_differ, sides_differ):
    files = [str(tmp_path / "a.wav"), str(tmp_path / "copy.wav")]
    shutil.copy(*files)
    report = checked(f"copy.wav,{row}\n")
    assert report.duplicates == [Duplicate(files, labels_differ, sides_differ)]
    assert report.ok == (not labels_differ and not sides_differ)


def test_a_location_on_two_sides(checked):
    report = checked("d.wav,park,1,,test,3\n")
    assert not report.ok
    assert report.cut_locations == [CutLocation("1", ["test", "train", "fold 1", "fold 3"])]


def test_one_class_is_not_ok(checked, tmp_path):
    checked()
    assert not check(tmp_path, relabel={"bus": "park"}, threads=1).ok


def test_a_class_of_one_clip_or_place_is_pointed_out_without_failing(checked):
    report = checked()
    assert (report.ok, report.thin_classes) == (True, ["bus", "park"])
    assert "bus has only one location.\n  park has only one clip." in check_text(report)
    assert checked("d.wav,park,3\n").thin_classes == ["bus"]


def test_every_file_passed_over_is_named(write, tmp_path):
    others = [write(name) for name in ("bus/a.xyz", "park/a.wav.bak", "photos/may/1.jpg")]
    for name in ("park/a.wav", "bus/b.wav"):
        write(name)
    loose = write("loose.wav")
    (tmp_path / "park" / "loop").symlink_to(tmp_path / "nowhere")
    others.insert(2, tmp_path / "park" / "loop")
    report = check(tmp_path, threads=1)
    assert (report.passed_over, report.passed_over_files) == (4, list(map(str, others)))
    assert all(f"  {path}\n" in check_text(report) + "\n" for path in [*others, loose])
