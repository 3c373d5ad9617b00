"""No answer is lost: not to a spreadsheet, a second program or a kill."""

import csv
import io
import subprocess
import sys

import pytest

from soundscene import DatasetError, SoundsceneError, load_dataset
from soundscene.project import history


def said(project):
    return sorted((m.file.split("/")[-1], m.start, m.label) for m in project.answers.marks())


def rows_of(project):
    return list(csv.reader(io.StringIO((project.folder / "labels.csv").read_text("utf-8-sig"))))


def save_as_spreadsheet(project, rows, encoding="utf-8"):
    """With semicolons, decimal commas and Windows line ends."""
    text = io.StringIO()
    numbers = ([c.replace(".000", ",0") for c in row] for row in rows)
    csv.writer(text, delimiter=";").writerows(numbers)
    (project.folder / "labels.csv").write_bytes(text.getvalue().encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_edits_by_hand_stand(project, card, encoding):
    for name, scene in ("forest-0", "=1+1"), ("rain-0", "café"), ("street-0", "street"):
        project.label(card / f"{name}.wav", 0, 4, scene)
    header, forest, rain, _ = rows_of(project)
    assert forest[:4] == ["../card/forest-0.wav", "0.000", "4.000", "'=1+1"]
    rain[3] = "drizzle"
    added = ["walk.wav", "40", "", "Drizzle", "", "TRUE", "", "", ""]
    unchecked = ["unknown.wav", "0", "4", "pond", "", "", "", "", ""]
    rows = [[*header, "notes"], [*forest, "owls; two"], rain, added, unchecked]
    save_as_spreadsheet(project, rows, encoding)

    project.label(card / "forest-0.wav", 0, 4, "wood")
    assert said(project) == [
        *(("forest-0.wav", 0, "wood"), ("rain-0.wav", 0, "drizzle")),
        *(("unknown.wav", 0, "pond"), ("walk.wav", 40, "drizzle")),
    ]
    assert project.scenes == ["drizzle", "wood"]
    assert "owls; two" in rows_of(project)[-1]
    assert project.learner().labelled.sum() == 4


def test_an_old_copy_that_is_saved_late_gets_the_newer_answers_back(project, reopen, card):
    empty = rows_of(project)
    project.label(card / "forest-0.wav", 0, 4, "forest")
    project.label(card / "rain-0.wav", 0, 4, "rain")
    old = rows_of(project)
    project.label(card / "street-0.wav", 0, 4, "street")
    project.rename("forest", "wood")
    project.rename("rain", "wet")
    old[2][3] = "drizzle"
    save_as_spreadsheet(project, old)
    expected = [
        ("forest-0.wav", 0, "wood"),
        ("rain-0.wav", 0, "drizzle"),
        ("street-0.wav", 0, "street"),
    ]
    assert said(reopen()) == said(project) == expected
    assert len(rows_of(project)) == 4

    save_as_spreadsheet(project, empty)
    assert [label for *_, label in said(project)] == ["wood", "wet", "street"]
    (project.folder / "labels.csv").unlink()
    assert len(said(project)) == 3


def test_a_table_that_cannot_be_read_is_named_and_left_alone(project, card):
    project.label(card / "forest-0.wav", 0, 4, "forest")
    rows = rows_of(project)
    rows[1][2] = "soon"
    save_as_spreadsheet(project, rows)
    broken = (project.folder / "labels.csv").read_bytes()
    with pytest.raises(DatasetError, match=r"labels\.csv, row 2: end 'soon'"):
        project.label(card / "rain-0.wav", 0, 4, "rain")
    assert (project.folder / "labels.csv").read_bytes() == broken


def test_a_locked_table_gets_the_answers_once_it_is_free(project, reopen, card, monkeypatch):
    def locked(*_):
        raise SoundsceneError("Cannot write labels.csv: it is in use.")

    with monkeypatch.context() as patched:
        patched.setattr(history, "write_marks", locked)
        project.label(card / "rain-0.wav", 0, 4, "rain")
        assert project.answers.unwritten
        assert len(rows_of(project)) == 1
        assert said(reopen()) == [("rain-0.wav", 0, "rain")]
    project.progress()
    assert rows_of(project)[1][3] == "rain"


def test_a_change_that_was_cut_short_spoils_no_later_one(project, reopen, card):
    project.label(card / "rain-0.wav", 0, 4, "rain")
    with (project.folder / "history.jsonl").open("a") as file:
        file.write('\n{"revision":2,"action":"marki')
    project.label(card / "forest-0.wav", 0, 4, "forest")
    assert reopen().undo().added[0].label == "forest"
    assert said(project) == [("rain-0.wav", 0, "rain")]


def test_two_programs_answer_at_once(project, card):
    code = (
        "import soundscene, sys; _, folder, file, first = sys.argv\n"
        "project = soundscene.open_project(folder); print(flush=True); input()\n"
        "for at in range(int(first), 60, 2): project.label(file, at, at + 1, first)"
    )
    command = [sys.executable, "-c", code, project.folder, card / "walk.wav"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    programs = [subprocess.Popen([*command, first], **pipes) for first in "01"]
    for program in programs:
        program.stdout.readline()
    for program in programs:
        program.stdin.write(b"\n")
        program.stdin.close()
    assert [program.wait(60) for program in programs] == [0, 0]
    assert said(project) == [("walk.wav", at, str(at % 2)) for at in range(60)]


def test_a_copied_row_is_of_the_file_that_was_typed_in_it(project, card):
    project.label(card / "forest-0.wav", 0, 4, "forest")
    header, row = rows_of(project)
    copy = [row[0].replace("forest-0", "rain-1"), "1", "3", "rain", *row[4:]]
    row[1:3] = "3", "4"
    save_as_spreadsheet(project, [header, row, copy])
    with pytest.raises(DatasetError, match=r"row 3: .*rain-1.wav has the digest of .*forest-0.wav"):
        load_dataset(project.folder)
    assert said(project) == [("forest-0.wav", 3, "forest"), ("rain-1.wav", 1, "rain")]
    assert [clip.name for clip in load_dataset(project.folder).clips] == [row[0], copy[0]]


def test_labels_follow_recordings_whose_names_were_swapped(project, reopen, card):
    project.label(one := card / "forest-0.wav", 0, 4, "forest")
    project.label(other := card / "rain-0.wav", 0, 4, "rain")
    spare = one.rename(card / "spare")
    other.rename(one)
    spare.rename(other)
    assert said(reopen()) == [("forest-0.wav", 0, "rain"), ("rain-0.wav", 0, "forest")]


def test_a_note_outlasts_changes_that_did_not_know_of_it(project, card):
    project.label(card / "forest-0.wav", 0, 4, "forest")
    header, row = rows_of(project)
    project.rename("forest", "wood")
    save_as_spreadsheet(project, [[*header, "notes"], [*row, "owls"]])
    assert [(m.label, dict(m.notes)) for m in project.answers.marks()] == [
        ("wood", {"notes": "owls"})
    ]
    project.undo()
    assert rows_of(project)[1][3::5] == ["forest", "owls"]


def test_an_answer_with_a_decomposed_accent_is_undone_after_reopening(project, reopen, card):
    project.label(card / "forest-0.wav", 0, 4, "cafe\u0301")
    reopen().undo()
    assert said(project) == []


def test_rows_of_files_that_are_not_known_do_not_overrule_each_other(project):
    rows = [[f"{name}.wav", "0", "4", name, "", "yes"] for name in ("pond", "lake")]
    save_as_spreadsheet(project, [*rows_of(project), *rows])
    project.remove("pond")
    project.undo()
    assert said(project) == [("lake.wav", 0, "lake"), ("pond.wav", 0, "pond")]


def test_an_older_table_is_not_trained_on_until_the_project_has_mended_it(project, card):
    project.label(card / "forest-0.wav", 0, 4, "forest")
    older = rows_of(project)
    project.label(card / "rain-0.wav", 0, 4, "rain")
    save_as_spreadsheet(project, older)
    for data in project.folder, project.folder / "labels.csv":
        with pytest.raises(DatasetError, match="lacks the project's latest answers"):
            load_dataset(data)
    project.progress()
    assert list(load_dataset(project.folder).classes) == ["forest", "rain"]
