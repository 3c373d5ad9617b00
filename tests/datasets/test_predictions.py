import pytest

from soundscene.datasets import read_predictions
from soundscene.errors import DatasetError

DCASE = "filename\tscene_label\t001\tcafé\nin/a.wav\t001\t0.875\t0.125\nin/b.wav\tcafé\t1e-05\t1\n"
ROWS = [
    ("in/a.wav", "001", {"001": 0.875, "café": 0.125}),
    ("in/b.wav", "café", {"001": 1e-5, "café": 1}),
]


@pytest.mark.parametrize(
    "text",
    [
        DCASE,
        DCASE.replace("\t", ","),
        DCASE.replace("\t", ";").replace("0.", "0,").replace("1e-05", "1,00E-05"),
        "\ufeffMy system\r\n\r\n" + DCASE.replace("\n", "\r\n").replace("/", "\\"),
        DCASE.replace("0.875", "87.5%"),
        DCASE.replace("café\n", "café\tconfidence\tremark\n").replace("5\n", "5\t0.9\twet\n"),
    ],
)
def test_a_submission_however_it_was_saved(write, text):
    assert [row[:3] for row in read_predictions(write("out.csv", text)).rows] == ROWS


def test_a_submission_without_header_or_scores(write):
    rows = read_predictions(write("out.csv", "a.wav\tNA\n\nb.wav\tbus\n")).rows
    assert rows == [("a.wav", "NA", None, 1), ("b.wav", "bus", None, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,confidence,status,error,score:=1+1,score:label\n"
        "'-a.wav,'=1+1,0.75,ok,,0.75,0.25\nb.wav,,,failed,\"Empty, so sorry\",,\n",
        '\n{"file": "-a.wav", "label": "=1+1", "scores": {"=1+1": 0.75, "label": 0.25}}\n'
        '{"file": "b.wav", "label": null, "scores": {}, "status": "failed"}\n',
    ],
)
def test_our_own_output(write, text):
    assert read_predictions(write("out", text)).rows == [
        ("-a.wav", "=1+1", {"=1+1": 0.75, "label": 0.25}, 2),
        ("b.wav", None, None, 3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DCASE.replace("0.875", "87.5"), "row 2: 001 '87.5' is not a probability"),
        (DCASE.replace("0.875", "-0.3"), "row 2: 001 '-0.3' is not a number of 0 or more"),
        (DCASE.replace("0.875", "nan"), "row 2: 001 'nan'"),
        (DCASE.replace("0.125", "nan").replace("\t1\n", "\tnan\n"), "row 2: café 'nan'"),
        (DCASE.replace("\t0.125", ""), "row 2: it has no score for café"),
        (DCASE.replace("\t001\tcafé", "\t001\t001"), "two columns for '001'"),
        (DCASE.replace("\t", ",").replace("0.", "0,"), "row 2: .* lies beyond"),
        ("a.wav\tbus\nb.wav", "row 2: it has no label"),
        ("filename\tscene_label\n", "no rows"),
        ('{"file": "a.wav", "label": "bus"}\n{"file": "b.w', "row 2: this is not a prediction"),
        ('{"file": "a.wav", "label": "bus", "scores": {"bus": NaN}}', "row 1: this is not"),
    ],
)
def test_doubtful_predictions_are_refused_by_row(write, text, message):
    with pytest.raises(DatasetError, match=message):
        read_predictions(write("out.csv", text))


def test_a_published_systems_output(real_data):
    rows = read_predictions(real_data / "predictions" / "hu2020.csv").rows
    assert len(rows) == 2970
    assert rows[0][:2] == ("audio/airport-barcelona-203-6129-a.wav", "airport")
    assert all(sum(row.scores.values()) == pytest.approx(1, abs=1e-3) for row in rows)
