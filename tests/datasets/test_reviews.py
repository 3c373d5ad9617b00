import numpy as np
import pytest
import soundfile

from soundscene.datasets import load_dataset
from soundscene.errors import DatasetError

HEADER = "file,start,end,label,confidence,status,level_db,start_time,end_time,reviewed\n"


@pytest.fixture
def review(write, tmp_path):
    """Write a review of a minute's walk."""
    write("rec/park/walk.wav")
    soundfile.write(tmp_path / "rec/park/walk.wav", np.zeros(60 * 8000), 8000)

    def review(name, *spans):
        rows = (
            f"rec/park/walk.wav,{start},{end},{label},,{'ok' if label else 'silent'},-30,,,yes\n"
            for start, end, label in spans
        )
        return write(name, HEADER + "".join(rows))

    return review


def spans(*sources):
    return sorted((clip.start, clip.end, clip.label) for clip in load_dataset(sources).clips)


@pytest.mark.parametrize("order", [1, -1])
def test_a_review_takes_its_spans_out_of_older_labels(review, write, tmp_path, order):
    write("rec/park/walk.txt", "0\t30\tpark\n30\t45\tbus\n50\t60\tbus\n")
    table = review("a.csv", (10, 20, "cafe"), (25, 44.8, "tram"), (50, 55, ""))
    assert spans(*[tmp_path / "rec", table][::order]) == [
        (0, 10, "park"),
        (10, 20, "cafe"),
        (20, 25, "park"),
        (25, 44.8, "tram"),
        (55, 60, "bus"),
    ]


@pytest.mark.parametrize(
    ("reviewed", "rest"),
    [((0, 60), []), ((0, 59.9), []), ((20, 60), [(0, 20)]), ((20, 30), [(0, 20), (30, None)])],
)
def test_a_review_overrules_the_class_folder(review, tmp_path, reviewed, rest):
    found = spans(tmp_path / "rec", review("a.csv", (*reviewed, "bus")))
    assert found == sorted([(*reviewed, "bus"), *((*span, "park") for span in rest)])


def test_a_corrected_clip_keeps_its_place_split_and_fold(review, write):
    meta = write("rec/meta.csv", "file,label,site,split,fold\npark/walk.wav,park,n,test,2\n")
    (clip,) = load_dataset([review("a.csv", (0, 60, "bus")), meta]).clips
    assert (clip.label, clip.location, clip.split, clip.fold) == ("bus", "n", "test", 2)


def test_reviews_that_agree_count_once_and_may_touch(review):
    first = review("a.csv", (0, 20, "bus"))
    second = review("b.csv", (10, 30, "Bus"), (29.99, 40, "park"))
    assert spans(first, second) == [(0, 20, "bus"), (20, 30, "bus"), (29.99, 40, "park")]
    assert spans(first, first) == [(0, 20, "bus")]


def test_reviews_that_contradict_each_other_are_refused_with_the_times(review):
    first = review("a.csv", (0, 50, "bus"), (5, 6, "bus"))
    message = r"bus from 0 s to 50 s in .*a\.csv, and park from 12\.5 s to 30 s in .*b\.csv"
    with pytest.raises(DatasetError, match=message):
        load_dataset([review("b.csv", (12.5, 30, "park")), first])
    with pytest.raises(DatasetError, match="contradict"):
        load_dataset(review("c.csv", (0, 20, "bus"), (0, 20, "park")))
