import shutil
import time
import zipfile

import pytest

from soundscene.datasets import SHARED, held_out_clips, load_dataset, training_clips
from soundscene.errors import DatasetError


@pytest.fixture
def unzipped(real_data, tmp_path):
    def unzipped(name):
        name = f"TAU-urban-acoustic-scenes-{name.removeprefix('tau')}-development"
        with zipfile.ZipFile(real_data / "tau-meta" / f"{name}.zip") as archive:
            archive.extractall(tmp_path)
        return (tmp_path / name).rename(tmp_path / "renamed")

    return unzipped


@pytest.mark.parametrize(
    ("name", "total", "train", "test"),
    [
        ("tau2019", 14_400, 9_185, 4_185),
        ("tau2020-3class", 14_400, 9_185, 4_185),
        ("tau2020-mobile", 23_035, 13_962, 2_968),
        ("tau2022-mobile", 230_350, 139_620, 29_680),
    ],
)
def test_the_official_sets(unzipped, name, total, train, test):
    folder = unzipped(name)
    began = time.process_time()
    manifest = load_dataset(folder)
    assert time.process_time() - began < 5
    training, held_out = training_clips(manifest), held_out_clips(manifest)
    assert manifest.official == name
    assert (len(manifest.clips), len(training), len(held_out)) == (total, train, test)
    assert not {clip.place for clip in training} & {clip.place for clip in held_out}
    assert {clip.dataset for clip in manifest.clips} == {SHARED}
    unseen = {clip.device for clip in held_out} - {clip.device for clip in training}
    assert unseen == ({"s4", "s5", "s6"} if "mobile" in name else set())


def test_only_the_unchanged_tables_are_official(unzipped):
    folder = unzipped("tau2019")
    manifest = load_dataset(folder)
    assert load_dataset(manifest, relabel="tau3").official == "tau2020-3class"
    assert load_dataset(manifest, relabel={"tram": "bus"}).official is None
    train = folder / "evaluation_setup" / "fold1_train.csv"
    train.write_text("\n".join(train.read_text().splitlines()[:-1]))
    assert load_dataset(folder).official is None
    shutil.rmtree(train.parent)
    assert not load_dataset(folder).has_split


def test_the_recordings_with_four_folds(real_data):
    manifest = load_dataset(real_data / "scenes")
    assert (len(manifest.clips), len(manifest.classes), manifest.folds) == (406, 15, (1, 2, 3, 4))
    assert len({clip.place for clip in manifest.clips}) == 154


def test_file_names_give_location_device_and_city(write, tmp_path):
    table = write(
        "evaluation_setup/fold1_evaluate.csv",
        "filename\tscene_label\naudio/metro_station-lyon-12-345-6-s4.wav\tmetro_station\n",
    )
    (clip,) = load_dataset(table).clips
    assert clip.path == str(tmp_path / "audio" / "metro_station-lyon-12-345-6-s4.wav")
    assert (clip.place, clip.device, clip.city) == ((SHARED, "lyon-12"), "s4", "lyon")


def test_names_in_the_same_style_from_another_city_give_locations_too(write, tmp_path):
    write("park/park-oslo-1-1-a.wav")
    assert load_dataset(tmp_path).clips[0].place == (SHARED, "oslo-1")


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [("a.wav", "a.wav", "both training and testing"), ("x.wav", "y.wav", "shares no file name")],
)
def test_lists_that_do_not_fit_are_refused(write, tmp_path, train, test, message):
    write("meta.csv", "filename\tscene_label\na.wav\tpark\n")
    write("evaluation_setup/fold1_train.csv", f"filename\n{train}\n")
    write("evaluation_setup/fold1_evaluate.csv", f"filename\n{test}\n")
    with pytest.raises(DatasetError, match=message):
        load_dataset(tmp_path)
