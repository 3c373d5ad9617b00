import ntpath
from types import SimpleNamespace

import pytest

from soundscene import UsageError, files


def test_a_file_that_appears_while_its_draft_is_written_is_kept(tmp_path):
    out = tmp_path / "report.html"

    def write():
        with files.new_file(out) as draft:
            draft.write_text("new")
            out.write_text("mine")

    with pytest.raises(UsageError, match="already exists"):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_windows_paths_on_one_drive_and_on_several(monkeypatch):
    monkeypatch.setattr(files, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert files.relative_path(r"C:\rec\a.wav", r"C:\out") == "../rec/a.wav"
    assert files.relative_path(r"D:\rec\a.wav", r"C:\out") == "D:/rec/a.wav"
    one, several = (
        [r"C:\rec\a.wav", r"C:\rec\b\a.wav"],
        [r"C:\a.wav", r"D:\a.wav", r"\\nas\rec\a.wav"],
    )
    assert files.below_one_folder(one) == (r"C:\rec", ["a.wav", "b/a.wav"])
    assert files.below_one_folder(several) == ("", ["C/a.wav", "D/a.wav", "nas/rec/a.wav"])
