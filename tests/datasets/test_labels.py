import pytest

from soundscene.datasets import load_dataset, read_relabel, translation
from soundscene.errors import DatasetError, UsageError


@pytest.fixture
def labelled(write):
    def labelled(*labels):
        return write("list.csv", "".join(f"{n}.wav,{label}\n" for n, label in enumerate(labels)))

    return labelled


def test_labels_that_differ_by_case_or_spaces_take_the_commonest_spelling(labelled):
    table = labelled("Bus Stop", "Bus Stop", "bus  stop", "busstop", "Park", "park", "1", "001")
    assert load_dataset(table).classes == ("001", "1", "Bus Stop", "park")


@pytest.mark.parametrize(
    "text",
    [
        "bus,transport\nNA,001\n",
        "\ufeffFrom;To\r\nbus;transport\r\n;\r\nNA;001\r\n",
        "Merged scenes\nbus\ttransport\nNA\t001",
        "new,note,old\ntransport,,bus\n001,wet,NA\n",
    ],
)
def test_relabel_tables(write, text):
    assert read_relabel(write("map.csv", text)) == {"bus": "transport", "NA": "001"}


def test_relabelling_is_one_step_and_keeps_classes_that_it_does_not_name(labelled):
    manifest = load_dataset(labelled("bus", "tram", "park"))
    merged = load_dataset(manifest, relabel={"Bus": "tram", "tram": "rail"})
    assert [clip.label for clip in merged.clips] == ["tram", "rail", "park"]


def test_tau3_leaves_three_classes_as_they_are(labelled):
    assert load_dataset(labelled("indoor", "outdoor"), relabel="tau3").classes == (
        "indoor",
        "outdoor",
    )


def test_a_map_that_fits_nothing_is_refused(labelled):
    with pytest.raises(DatasetError, match=r"names none .* Did you mean park"):
        load_dataset(labelled("bus", "park"), relabel={"prak": "outdoor"})


def test_a_map_with_two_answers_is_refused(write):
    with pytest.raises(DatasetError, match="row 2: 'Bus' becomes both 'road' and 'rail'"):
        read_relabel(write("map.csv", "bus,road\nBus,rail\n"))


@pytest.mark.parametrize("relabel", ["tau4", {"bus": ""}, {"bus": 1}])
def test_what_is_no_map_is_wrong_usage(relabel):
    with pytest.raises(UsageError):
        read_relabel(relabel)


@pytest.mark.parametrize(
    ("label", "slip"),
    [
        ("city_center", "city center"),
        ("city_center", "City-Center"),
        ("park", "park."),
        ("park", "ｐａｒｋ"),
        ("park", "park\u200b"),
        ("cafe_restaurant", "cafe/restaurant"),
        ("zone_1", "zone 1"),
    ],
)
def test_labels_that_differ_by_punctuation_are_one_class(labelled, label, slip):
    assert load_dataset(labelled(slip, label)).classes == (label,)


def test_signs_that_carry_meaning_keep_classes_apart(labelled):
    labels = ("1.5", "15", "1-5", "-1", "1", "A", "A-", "A+", "C", "C#", "<5", ">5", "-", ".")
    assert load_dataset(labelled(*labels)).classes == tuple(sorted(labels))


def test_a_model_with_both_spellings_keeps_each():
    both = ["city center", "city_center"]
    assert translation(both, both) == {label: label for label in both}
