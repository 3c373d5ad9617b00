"""What `overwrite` replaces, and what it keeps."""

import shutil

import pytest

import soundscene

RAVEN = "Selection\tBegin Time (s)\tEnd Time (s)\tAnnotation\n1\t0\t3\tmine\n"


@pytest.fixture
def clip(scenes):
    return scenes / "audio" / "rain-0-0.wav"


@pytest.mark.parametrize("labels", ["0\t1\train (guess)\n1\t3\tmine\n", "0 3 mine\n", RAVEN])
@pytest.mark.parametrize(
    ("write", "format"), [("write_timelines", "audacity"), ("write_predictions", "table")]
)
def test_a_persons_label_file_is_copied_first(model, clip, tmp_path, labels, write, format):
    out = tmp_path / "walk.txt"
    for text in (labels, labels.replace("mine", "newer")):
        out.write_text(text)
        getattr(soundscene, write)(model, clip, out, format=format, overwrite=True)
        assert out.read_text() != text
    assert (tmp_path / "walk.txt.bak").read_text() == labels
    assert "newer" in (tmp_path / "walk.txt-2.bak").read_text()


@pytest.mark.parametrize("format", ["audacity", "raven", "table"])
def test_guesses_are_replaced_without_a_copy(model, clip, tmp_path, format):
    for _ in range(2):
        soundscene.write_timelines(model, clip, tmp_path / "a.txt", format=format, overwrite=True)
    assert not list(tmp_path.glob("*.bak"))


def test_a_folder_named_reviewed_is_no_review(model, clip, tmp_path):
    (tmp_path / "reviewed").mkdir()
    audio, out = shutil.copy(clip, tmp_path / "reviewed"), tmp_path / "out.jsonl"
    for _ in range(2):
        soundscene.write_predictions(model, audio, out, overwrite=True)
    assert len(out.read_text().splitlines()) == 1


def test_a_review_under_a_title_in_an_old_code_page_is_kept(model, clip, tmp_path):
    out = tmp_path / "walk.csv"
    out.write_bytes("Walks\r\nfile;label;Reviewed\r\nwalk.wav;café;yes\r\n".encode("cp1252"))
    with pytest.raises(soundscene.UsageError, match="holds reviewed rows"):
        soundscene.write_predictions(model, clip, out, overwrite=True)
