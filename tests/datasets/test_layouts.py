import gc

import pytest

from soundscene.datasets import SHARED, Clip, held_out_clips, load_dataset, training_clips
from soundscene.errors import DatasetError, UsageError

TIMELINE = "file,start,end,label,confidence,status,level_db,start_time,end_time,reviewed\n"


def reviewed(file, start, label, mark="yes"):
    return f"{file},{start},{start + 10},{label},0.5,ok,-30.0,2024-05-01T10:00:00,,{mark}\n"


def test_every_column_reaches_the_clip(write, tmp_path):
    write(
        "meta.csv",
        "filename,scene_label,identifier,source_label,city,split,fold,start,end\n"
        "a.wav,park,007,zoom,Oslo,Val,2.0,1,2.5\n",
    )
    manifest = load_dataset(tmp_path)
    path = str(tmp_path / "a.wav")
    assert manifest.clips == (
        Clip(path, "a.wav", "park", "007", SHARED, "zoom", "Oslo", "validation", 2, 1, 2.5, "007"),
    )
    assert (manifest.has_locations, manifest.has_split, manifest.folds) == (True, True, (2,))
    assert load_dataset(manifest) is manifest
    assert gc.isenabled()


def test_class_folders(write, tmp_path, caplog):
    caplog.set_level("INFO")
    for name in ("train/day 1/a.WAV", "park/b.m4a", "park/._b.m4a", "park/b.txt", "loose.wav"):
        write(name, "notes")
    manifest = load_dataset(tmp_path)
    assert [(c.name, c.label, c.location) for c in manifest.clips] == [
        ("park/b.m4a", "park", str(tmp_path / "park/b.m4a")),
        ("train/day 1/a.WAV", "train", str(tmp_path / "train/day 1/a.WAV")),
    ]
    assert (manifest.has_locations, manifest.has_split) == (False, False)
    others = (str(tmp_path / "park/._b.m4a"), str(tmp_path / "park/b.txt"))
    assert (manifest.passed_over, manifest.passed_over_files) == (2, others)
    assert "b.txt" in caplog.text
    assert "loose.wav" in caplog.text


def test_train_and_test_folders_are_a_split_not_classes(write, tmp_path):
    write("train/park/a.wav")
    write("test/bus/b.wav")
    clips = load_dataset(tmp_path).clips
    assert [(c.label, c.split) for c in clips] == [("bus", "test"), ("park", "train")]
    write("test/c.wav")
    with pytest.raises(DatasetError, match=r"c\.wav has no class"):
        load_dataset(tmp_path)


def test_a_dataset_one_level_down_is_not_taken_for_a_class(write, tmp_path):
    write("one/meta.csv", "file,label\naudio/a.wav,park\n")
    write("one/audio/a.wav")
    assert load_dataset(tmp_path).classes == ("park",)
    write("two/audio/a.wav")
    with pytest.raises(DatasetError, match="holds datasets but is not one"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("field", r"recordings but no labels. If .*list\.csv lists them"),
        ("feild", "does not exist. Did you mean field"),
        ("field/a.wav", "is a recording, not a dataset"),
    ],
)
def test_what_is_no_dataset_is_explained(write, tmp_path, name, message):
    write("field/a.wav")
    write("field/list.csv")
    with pytest.raises(DatasetError, match=message):
        load_dataset(tmp_path / name)


@pytest.mark.parametrize("nothing", [[], ""])
def test_no_name_is_not_the_working_folder(nothing):
    with pytest.raises(UsageError, match="Name a dataset"):
        load_dataset(nothing)


def test_bare_names_are_found_in_an_audio_folder(write):
    audio = write("audio/a.wav")
    assert load_dataset(write("list.csv", "a.wav,park")).clips[0].path == str(audio)


def test_absolute_windows_paths_are_found_beside_the_table(write):
    audio = write("park/a.wav")
    table = write("list.csv", "file,label\nQ:\\Users\\me\\field\\park\\a.wav,park\n")
    assert load_dataset(table).clips[0].path == str(audio)


def test_two_windows_folders_never_become_one(write):
    audio = write("1.wav")
    table = write("list.csv", "file,label\nQ:\\may\\1.wav,park\nQ:\\june\\1.wav,bus\n")
    assert str(audio) not in {clip.path for clip in load_dataset(table).clips}


def test_identifiers_that_differ_by_case_are_one_location(write):
    table = write("list.csv", "file,label,site\na.wav,park,North 1\nb.wav,park,north1\nc.wav,bus,")
    manifest = load_dataset(table)
    assert [c.location for c in manifest.clips] == ["north1", "north1", manifest.clips[2].path]
    assert not manifest.has_locations


def test_only_reviewed_rows_with_a_label_are_clips(write):
    marks = ["yes", "", "TRUE", "FALSE", "WAHR", "1", "0", "x", "No"]
    rows = [reviewed("walk.wav", 10 * n, "park", mark) for n, mark in enumerate(marks)]
    table = write("review.csv", TIMELINE + "".join(rows) + reviewed("walk.wav", 90, ""))
    spans = [(clip.start, clip.end) for clip in load_dataset(table).clips]
    assert spans == [(0, 10), (20, 30), (40, 50), (50, 60), (70, 80)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TIMELINE + reviewed("a.wav", 0, "park", ""), "no reviewed row"),
        (TIMELINE + reviewed("a.wav", 0, "park", "maybe"), "row 2: reviewed 'maybe' is neither"),
        ("file,label,confidence,status,error\na.wav,park,0.9,ok,\n", "a model's own guesses"),
    ],
)
def test_a_models_guesses_are_never_clips(write, text, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(write("review.csv", text))


def test_equal_identifiers_are_one_place_wherever_the_tables_lie(write):
    may = write("may/meta.csv", "file,label,site\na.wav,park,North 1\nb.wav,park,south\n")
    june = write("far/june/list.csv", "file,label,identifier\nc.wav,park,north1\n")
    apart = [clip.place for table in (may, june) for clip in load_dataset(table).clips]
    assert apart[0] == apart[2] != apart[1]
    assert [clip.place for clip in load_dataset([may, june]).clips] == apart


def test_a_scope_keeps_identifiers_to_the_tables_that_name_it(write, caplog):
    def table(name, scope):
        return write(f"{name}/list.csv", f"file,label,site,identifier_scope\na.wav,park,1,{scope}")

    tables = [table("a", "Oslo"), table("b", "oslo"), table("c", "Bergen"), table("d", "")]
    places = [clip.place for clip in load_dataset(tables).clips]
    assert places == [("oslo", "1"), ("oslo", "1"), ("bergen", "1"), (SHARED, "1")]
    assert not caplog.text
    load_dataset([tables[3], table("e", "")])
    assert "identifier_scope" in caplog.text


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("spelling", ["../data/b.wav", "{root}/data/b.wav", "link.wav"])
def test_a_review_trains_beside_a_split_but_not_on_its_test_locations(
    write, tmp_path, order, spelling
):
    meta = write("data/meta.csv", "file,label,site,split\na.wav,park,1,train\nb.wav,bus,2,test\n")
    rows = reviewed(spelling.format(root=tmp_path), 0, "bus") + reviewed("new.wav", 0, "bus")
    review = write("review/review.csv", TIMELINE + rows)
    (review.parent / "link.wav").symlink_to(write("data/b.wav"))
    manifest = load_dataset([meta.parent, review][::order])
    assert sorted(clip.name for clip in training_clips(manifest)) == ["a.wav", "new.wav"]
    held_out = sorted((clip.start, clip.end, clip.place) for clip in held_out_clips(manifest))
    assert held_out == [(0, 10, (SHARED, "2")), (10, None, (SHARED, "2"))]


def test_a_source_named_twice_counts_once(write, tmp_path):
    write("park/a.wav")
    assert len(load_dataset([tmp_path, str(tmp_path)]).clips) == 1
