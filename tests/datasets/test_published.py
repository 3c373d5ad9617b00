"""Other people's datasets, laid out as they unpack."""

import pytest

from soundscene.datasets import load_dataset
from soundscene.errors import DatasetError

ESC50 = (
    "filename,fold,target,category,esc10,src_file,take\n"
    "1-7001-A-0.wav,1,0,dog,True,7001,A\n"
    "1-7001-B-0.wav,1,0,dog,True,7001,B\n"
    "5-88-A-10.wav,5,10,rain,True,88,A\n"
)
URBANSOUND = (
    "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
    "7001-3-0-0.wav,7001,58.5,62.5,1,10,3,dog_bark\n"
    "88-8-0-1.wav,88,0.5,4.5,2,2,8,siren\n"
)


def rows(data, root):
    return [
        (c.path.removeprefix(f"{root}/"), c.label, c.location, c.fold, c.start, c.end)
        for c in load_dataset(data).clips
    ]


@pytest.mark.parametrize("named", ["", "ESC-50-master", "ESC-50-master/meta/esc50.csv"])
def test_esc50(write, tmp_path, named):
    write("ESC-50-master/meta/esc50.csv", ESC50)
    write("ESC-50-master/tests/test_dataset.py")
    for row in ESC50.splitlines()[1:]:
        write(f"ESC-50-master/audio/{row.split(',')[0]}")
    assert rows(tmp_path / named, tmp_path / "ESC-50-master") == [
        ("audio/1-7001-A-0.wav", "dog", "7001", 1, 0, None),
        ("audio/1-7001-B-0.wav", "dog", "7001", 1, 0, None),
        ("audio/5-88-A-10.wav", "rain", "88", 5, 0, None),
    ]


@pytest.mark.parametrize(("tables", "audio"), [("metadata/", "audio/"), ("", "")])
def test_urbansound8k_is_read_whole_though_its_table_has_times(write, tmp_path, tables, audio):
    table = write(f"{tables}UrbanSound8K.csv", URBANSOUND)
    write(f"{audio}fold10/7001-3-0-0.wav")
    write(f"{audio}fold2/88-8-0-1.wav")
    for named in (tmp_path, table):
        assert rows(named, tmp_path) == [
            (f"{audio}fold10/7001-3-0-0.wav", "dog_bark", "7001", 10, 0, None),
            (f"{audio}fold2/88-8-0-1.wav", "siren", "88", 2, 0, None),
        ]


@pytest.mark.parametrize("named", ["", "FSD50K.ground_truth/eval.csv"])
def test_fsd50k_is_refused_for_its_several_labels(write, tmp_path, named):
    row = '64,"Bark,Dog,Animal","/m/05tny_,/m/0bt9lr,/m/0jbk"'
    write("FSD50K.ground_truth/dev.csv", f"fname,labels,mids,split\n{row},train\n")
    write("FSD50K.ground_truth/eval.csv", f"fname,labels,mids\n{row}\n")
    write("FSD50K.dev_audio/64.wav")
    write("FSD50K.eval_audio/65.wav")
    with pytest.raises(DatasetError, match=r"several labels \(Bark,Dog,Animal\)"):
        load_dataset(tmp_path / named)


@pytest.mark.parametrize("year", [2016, 2017])
def test_tut(write, tmp_path, year):
    clips = [("a001_0_30", "home", 2), ("a001_30_60", "home", 2), ("b020_0_30", "cafe/bar", 1)]
    lines = {
        f"audio/{name}.wav\t{label}" + f"\t{name[:4]}" * (year == 2017) + "\n": fold
        for name, label, fold in clips
    }
    write("meta.txt", "".join(lines))
    write("error.txt", "audio/a001_0_30.wav\t1.5\t2.5\tmobile_interference\n")
    for k in (1, 2):
        tested = [line for line, fold in lines.items() if fold == k]
        write(f"evaluation_setup/fold{k}_train.txt", "".join(lines.keys() - tested))
        write(f"evaluation_setup/fold{k}_evaluate.txt", "".join(tested))
        write(f"evaluation_setup/fold{k}_test.txt", "\n".join(line.split()[0] for line in tested))
    assert rows(tmp_path, tmp_path) == [
        (f"audio/{name}.wav", label, name[:4], fold, 0, None) for name, label, fold in clips
    ]


@pytest.mark.parametrize(
    "files",
    [
        ["audio/a.wav"],
        ["fold1/a.wav", "fold2/b.wav"],
        ["audio_train/a.wav", "audio_test/b.wav"],
        ["train/audio/a.wav", "test/audio/b.wav"],
    ],
)
def test_folders_that_only_hold_audio_are_no_classes(write, tmp_path, files):
    for name in files:
        write(name)
    write("metadata/clips.csv")
    with pytest.raises(DatasetError, match=r"is no class.*clips\.csv lists them"):
        load_dataset(tmp_path)


def test_class_folders_inside_fold_folders(write, tmp_path):
    write("fold1/park/a.wav")
    write("Fold 2/bus/b.wav")
    assert {(c.label, c.fold) for c in load_dataset(tmp_path).clips} == {("park", 1), ("bus", 2)}


def test_notes_named_meta_leave_class_folders_alone(write, tmp_path):
    write("park/a.wav")
    write("meta.txt", "Recorded in May, by Ana\n")
    assert load_dataset(tmp_path).classes == ("park",)


def test_a_bare_name_in_two_folders_is_not_guessed(write, tmp_path):
    write("park/1.wav")
    write("bus/1.wav")
    assert load_dataset(write("list.csv", "1.wav,park")).clips[0].path == str(tmp_path / "1.wav")
