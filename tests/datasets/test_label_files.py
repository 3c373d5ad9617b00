import pytest

from soundscene.datasets import load_dataset
from soundscene.errors import DatasetError

AUDACITY = '0.000000\t10.500000\tpark\n12.000000\t20.000000\tcafé, 12" dish\n'
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation\n"
    "1\tWaveform 1\t1\t0.0\t10.5\t0.0\tpark\n"
    "1\tSpectrogram 1\t1\t0.0\t10.5\t0.0\tpark\n"
    '2\tSpectrogram 1\t1\t12\t20\t0.0\tcafé, 12" dish\n'
)
CLIPS = [("may/walk.1.wav", "park", 0, 10.5), ("may/walk.1.wav", 'café, 12" dish', 12, 20)]


def spans(path):
    return [(clip.name, clip.label, clip.start, clip.end) for clip in load_dataset(path).clips]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("walk.1.txt", AUDACITY),
        ("walk.1.wav.txt", "\ufeff" + AUDACITY.replace("\n", "\r\n")),
        ("Walk.1_labels.TXT", AUDACITY.replace(".", ",")),
        ("walk.1.txt", AUDACITY.replace("park\n", "park\n\\\t100.000000\t2000.000000\n")),
        ("walk.1.txt", AUDACITY.replace('café, 12" dish', '"café, 12"" dish"')),
        ("walk.1.txt", AUDACITY.encode("utf-16")),
        ("walk.1.txt", AUDACITY.replace("\t", " ")),
        ("walk.1.txt", '0:00  0:10.5\tpark\n# by ear\n 12\t20 café, 12" dish\n'),
        ("walk.1.txt", '0,10.5,park,,\n12,20,"café, 12"" dish"\n'),
        ("walk.1.txt", '0,"10,5",park\n12,20,"café, 12"" dish"\n'),
        ("walk.1.txt", '0,0;10,5;park\r\n12;20;"café, 12"" dish"\r\n'),
        ("walk.1.Table.1.selections.txt", RAVEN),
        ("walk.1.Table.1.selections.txt", RAVEN.encode("utf-16")),
        (
            "walk.1.Table.1.selections.txt",
            RAVEN.replace("Annotation", "type\tSpecies")
            .replace("\t0.0\tp", "\t0.0\t\tp")
            .replace("\tc", "\t\tc"),
        ),
        ("walk.1.selections.txt", RAVEN.replace("Annotation", "Species").replace(".5", ",5")),
    ],
)
def test_label_files_beside_their_recordings(write, tmp_path, name, text):
    audio = write("may/walk.1.wav")
    write("may/walk.wav")
    write("may/notes.txt", "12 05 rain all day.")
    labels = write(f"may/{name}", text)
    assert spans(tmp_path) == CLIPS
    assert {(clip.path, clip.location) for clip in load_dataset(labels).clips} == {
        (str(audio),) * 2
    }


def test_points_and_empty_labels_are_passed_over_aloud(write, tmp_path, caplog):
    write("may/walk.1.wav")
    write("may/walk.1.txt", AUDACITY + "30.0\t30.0\tdog\n40.0\t50.0\t\n60.0\t70.0\n")
    assert spans(tmp_path) == CLIPS
    assert "passed over 3 labels" in caplog.text


def test_a_raven_table_of_several_recordings_needs_their_offsets(write, tmp_path):
    write("a.wav")
    write("b.wav")
    text = (
        "Begin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tLabel\n"
        "1.5\t4.0\tC:\\field\\a.wav\t1.5\tpark\n"
        "62.1\t70.1\tC:\\field\\b.wav\t2.1\tbus\n"
    )
    write("all.selections.txt", text)
    assert spans(tmp_path) == [("a.wav", "park", 1.5, 4), ("b.wav", "bus", 2.1, 10.1)]
    write("all.selections.txt", text.replace("File Offset", "Delta Time"))
    with pytest.raises(DatasetError, match="covers several recordings"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("walk.txt", AUDACITY + "\nsoon\t30\tbus\n", "row 4: start 'soon' is not a time"),
        ("walk.txt", AUDACITY + "#REF!\t30\tbus\n", "row 3: start '#REF!' is not a time"),
        ("walk.txt", "5\t2\tbus\n", "row 1: the end, 2 s, is before"),
        ("walk.txt", "5\t5\tbus\n", "no labelled span"),
        ("walk.txt", AUDACITY.encode("cp1252"), "not UTF-8"),
        ("walk.txt", RAVEN.replace("Annotation", "Notes"), "no annotation column"),
        ("Labels 1.txt", AUDACITY, "no recording of its name"),
        ("ride.txt", AUDACITY, "could belong to ride.mp3 or ride.wav"),
    ],
)
def test_a_doubtful_label_file_is_refused(write, tmp_path, name, text, message):
    for audio in ("walk.wav", "ride.wav", "ride.mp3"):
        write(audio)
    write(name, text)
    with pytest.raises(DatasetError, match=message):
        load_dataset(tmp_path)


@pytest.mark.parametrize("header", [RAVEN.split("\n")[0], RAVEN.split("\tAnnotation")[0]])
def test_a_raven_table_without_selections_adds_nothing(write, tmp_path, header):
    write("may/walk.1.wav")
    write("may/walk.1.txt", AUDACITY)
    write("may/quiet.wav")
    write("may/quiet.Table.1.selections.txt", header + "\n")
    assert spans(tmp_path) == CLIPS


@pytest.mark.parametrize("field", ["D:\\field\\", "/Users/ana/field/", "{root}/", ""])
def test_begin_path_tells_apart_namesakes_in_two_folders(write, tmp_path, field):
    files, field = [write("may/1.wav"), write("june/1.wav")], field.format(root=tmp_path)
    write(
        "all.selections.txt",
        "Begin Time (s)\tEnd Time (s)\tBegin File\tBegin Path\tFile Offset (s)\tSpecies\n"
        f"1\t4\t1.wav\t{field}may/1.wav\t1\towl\n62\t70\t1.wav\t{field}june/1.wav\t2\tjay\n",
    )
    assert spans(tmp_path) == [("may/1.wav", "owl", 1, 4), ("june/1.wav", "jay", 2, 10)]
    assert [clip.path for clip in load_dataset(tmp_path).clips] == list(map(str, files))


def test_a_label_file_finds_its_recording_however_accents_are_encoded(write, tmp_path):
    audio = write("cafe\u0301.wav")
    write("caf\u00e9.txt", AUDACITY)
    assert {clip.path for clip in load_dataset(tmp_path).clips} == {str(audio)}


@pytest.mark.parametrize("text", ["0,5,10,park\n", "0,5,park,windy\n", "Labels\n" + AUDACITY])
def test_a_label_file_in_another_form_never_leaves_its_folder_as_the_class(write, tmp_path, text):
    write("may/walk.wav")
    write("may/walk.txt", text)
    with pytest.raises(DatasetError, match=r"walk\.txt, row 1"):
        load_dataset(tmp_path)
