import csv
import io
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soundscene.datasets import load_dataset, protect_cell, table
from soundscene.errors import DatasetError

CLEAN = "file,label,start,end\nin/a.wav,NA,0.5,2\nin/b.wav,001,1,1234.25\nin/c.wav,café,,\n"
CLIPS = [("in/a.wav", "NA", 0.5, 2), ("in/b.wav", "001", 1, 1234.25), ("in/c.wav", "café", 0, None)]
HEADER, BODY = CLEAN.split("\n", 1)

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom": "\ufeff" + CLEAN,
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "header case and spaces": " File Name , LABEL,Start (s),End (s)\n" + BODY,
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n, ,,\n"),
    "title": 'Field trip, 12" dish\n"May\n\n' + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows paths": CLEAN.replace("/", "\\"),
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("1234.25", '"1.234,25"'),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "clock": CLEAN.replace("1234.25", "0:20:34.25").replace(",1,", ",0:01,"),
    "spaces": CLEAN.replace(",", " , "),
    "short rows": CLEAN.replace(",,\n", "\n"),
    "padded rows": CLEAN.replace("\n", ",,\n"),
    "index column": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
    "joined tables": CLEAN.replace("in/c", HEADER + "\nin/c"),
    "comment": CLEAN + "# checked in May\n",
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "repeated row": CLEAN + "in/a.wav,NA,0.5,2\n",
}


def spans(path):
    return [(clip.name, clip.label, clip.start, clip.end) for clip in load_dataset(path).clips]


@pytest.mark.parametrize("form", FORMS)
def test_every_ordinary_form_gives_the_same_clips(write, form):
    path = write("list.csv", FORMS[form])
    assert spans(path) == CLIPS
    assert load_dataset(path).clips[0].path == str(path.parent / "in" / "a.wav")


@pytest.mark.parametrize(
    ("headings", "cells", "span"),
    [
        ("start,duration", "2.1,3.2", (2.1, 5.3)),
        ("offset,duration", "2,3", (2, 5)),
        ("Offset (s),Length (s)", "0,3", (0, 3)),
        ("onset,offset", "2,3", (2, 3)),
        ("onset,offset,duration", "2,3,1", (2, 3)),
        ("offset,end", "2,3", (2, 3)),
        ("start,end,duration", "2,3,600", (2, 3)),
        ("start,end,duration", "2,,3", (2, 5)),
        ("start,duration", "2,", (2, None)),
        ("duration", "10", (0, None)),
        ("start_ms,duration_ms", "2100,3000", (2.1, 5.1)),
        ("start,end,start_sample,length", "2,1:30,96000,long", (2, 90)),
        ("Begin Time (s),time_end", "2,3", (2, 3)),
    ],
)
def test_every_way_to_give_a_span(write, headings, cells, span):
    path = write("list.csv", f"file,label,{headings}\na.wav,park,{cells}\n")
    assert spans(path) == [("a.wav", "park", *span)]


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("café.wav", "café.wav"),
        ("audio/café.wav", "café.wav"),
        ("forêt/été/a.wav", "forêt/été/a.wav"),
        ("forêt/é.wav", "Q:/field/forêt/é.wav"),
    ],
)
def test_accents_are_found_however_they_are_encoded(write, on_disk, in_table, file, name):
    audio = write(normalize(on_disk, file))
    table = write("list.csv", normalize(in_table, f"file,label\n{name},park\n"))
    assert load_dataset(table).clips[0].path == str(audio)


def test_a_file_and_a_label_need_no_header(write):
    path = write("list.txt", "My clips\na.wav\tpark, north\nb.wav\tbus\n")
    assert spans(path) == [("a.wav", "park, north", 0, None), ("b.wav", "bus", 0, None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,label\n", "no rows"),
        ("file,lable\na.wav,park\n", "no label column.*Rename 'lable'. Did you mean label"),
        ("filename,seconds\na.wav,10\n", "no label column"),
        ("recording,seconds\na.wav,10\n", "no file column"),
        ("file,label,Label\na.wav,park,bus\n", "two columns named"),
        ("Title\n\nfile,label\na.wav,park\n\nb.wav,\n", "row 6: it has no label"),
        ("a.wav\nb.wav\tbus\n", "row 1: it has no label"),
        ("file,label\n,park\n", "row 2: it has no file"),
        ("file,label\nin\0/a.wav,park\n", "row 2: .*NUL"),
        ("file,label,start\na.wav,park,1,5\n", "row 2: '5' lies beyond"),
        ("file,label,\na.wav,park,north\n", "row 2: 'north' lies beyond"),
        ('file,label,note\na.wav,park,\nb.wav,bus,"wet\nc.wav,bus,\n', "row 3: a quote"),
        ('file,label,end\na.wav,park,"1,234"\n', "row 2: end '1,234' .* 1,2340 or 1234"),
        ("file;label;start;end\na.wav;park;0,5;1.234\n", "row 2: end '1.234' may"),
        ('file,label,end\na.wav,park,"1,234 s"\n', "row 2: end '1,234 s' may"),
        ("file;label;start;end\na.wav;park;0,5 s;1.234 s\n", "row 2: end '1.234 s' may"),
        ("file,label,end\na.wav,park,nan\n", "row 2: end 'nan' is not a time"),
        ("file,label,start\na.wav,park,-1\n", "row 2: start '-1' is not a time"),
        ("file,label,start,end\na.wav,park,5,5\n", "row 2: the end, 5 s, is not after"),
        ("file,label,split\na.wav,park,trian\n", "row 2: split 'trian' .* Did you mean train"),
        ("file,label,fold\na.wav,park,1.5\n", "row 2: fold '1.5' is not a whole number"),
        ("file,label\na.wav,park\na.wav,bus\n", "row 3: a.wav is 'bus' here and 'park' in row 2"),
        ("file,label\na.wav,café\n".encode("cp1252"), "row 2: this is not UTF-8"),
        ("file,label,start_min,start_sec,duration\na.wav,park,1,5,9\n", "'start_min', which"),
        ("file,label,offset\na.wav,park,5\n", "may be a start or an end"),
        ("file,label,start_sample,end_sample\na.wav,park,5,9\n", "'start_sample', which is not"),
        ("file,label,start,duration\na.wav,park,5,0\n", "row 2: the end, 5 s, is not after"),
        ('file,labels\na.wav,bus\nb.wav,"bus,rain"\n', "row 3: the clip has several labels"),
        ("file,label\na.wav,\"['bus', 'rain']\"\n", "row 2: .* is a list or JSON"),
        (
            'audio,id,label\n/data/upload/1/a.wav,1,"[{""start"":1,""end"":2,""labels"":[""x""]}]"',
            "row 2: .* as Label Studio exports",
        ),
    ],
)
def test_a_doubtful_table_is_refused_with_its_row_and_cause(write, text, message):
    with pytest.raises(DatasetError, match=message):
        load_dataset(write("list.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "file;label;end\na.wav;park;1,234\n",
        "file,label,end\na.wav,park,1.234\n",
        "file\tlabel\tend\tstart\na.wav\tpark\t1,234\t0,5\n",
    ],
)
def test_the_rest_of_the_table_settles_what_three_decimals_mean(write, text):
    assert load_dataset(write("list.csv", text)).clips[0].end == 1.234


def test_a_mistyped_optional_column_is_pointed_out(write, caplog):
    load_dataset(write("list.csv", "file,label,identifer\na.wav,park,p1\n"))
    assert "ignored column 'identifer'. Did you mean identifier?" in caplog.text


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_CELLS"])
def test_a_table_past_a_limit_is_refused(write, monkeypatch, limit):
    monkeypatch.setattr(table, limit, 3)
    with pytest.raises(DatasetError, match="past the limits"):
        load_dataset(write("list.csv", CLEAN))


def test_a_small_file_of_millions_of_rows_is_refused(write):
    with pytest.raises(DatasetError, match="2,000,000 rows"):
        load_dataset(write("list.csv", CLEAN + "\n" * 2_000_000))


@pytest.mark.parametrize(
    ("text", "saved"),
    [("=1+1", "'=1+1"), ("@x", "'@x"), ("'=1", "''=1"), ("'t Zand", "'t Zand"), ("a-b", "a-b")],
)
def test_formulas_are_protected_and_read_back(write, text, saved):
    assert protect_cell(text) == saved
    assert load_dataset(write("list.csv", f"file,label\na.wav,{saved}\n")).classes == (text,)


@given(
    rows=st.lists(
        st.tuples(st.text("ab0é,;|\"'=#-", min_size=1, max_size=6), st.integers(1, 10**6)),
        min_size=1,
        max_size=6,
    ),
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(".,"),
    top=st.sampled_from(["", "\ufeff", "Scenes; May, 2024\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_saved_table_reads_back(
    tmp_path_factory, rows, order, delimiter, newline, mark, top, quoting
):
    clips = [(f"{label}{n}.wav", label, 0, end / 100) for n, (label, end) in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    cells = [(name, label, f"{end:.2f}".replace(".", mark)) for name, label, _, end in clips]
    for row in [("file", "label", "end"), *cells]:
        writer.writerow(protect_cell(row[at]) for at in order)
    path = tmp_path_factory.mktemp("table") / "list.csv"
    path.write_bytes((top + text.getvalue()).encode())
    assert spans(path) == clips


@given(st.lists(st.sampled_from([*',,,\n\n\r"\0\\/#:', "a.wav", "1", "1e999", "test", " "])))
def test_any_text_gives_sound_clips_or_a_dataset_error(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("table") / "list.csv"
    path.write_bytes(("file,label,start,end,split,fold\n" + "".join(pieces)).encode())
    try:
        clips = load_dataset(path).clips
    except DatasetError:
        return
    assert all(c.label and c.name and 0 <= c.start < (c.end or float("inf")) for c in clips)
