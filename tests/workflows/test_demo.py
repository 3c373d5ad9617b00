import pytest

import soundscene
from soundscene.workflows.demo import ROUTE


def test_a_folder_that_is_not_a_demo_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(soundscene.UsageError, match="no part of a demo"):
        soundscene.demo(tmp_path, overwrite=True)


@pytest.mark.slow
def test_the_demo_ends_with_the_page_of_its_walk_and_runs_again_with_overwrite(cli, tmp_path):
    result = soundscene.demo(tmp_path / "demo", threads=1)
    assert result.evaluation.accuracy > 0.9
    middle = 0
    for scene, seconds in ROUTE:
        middle += seconds / 2
        assert [s.label for s in result.timeline if s.start <= middle < s.end] == [scene]
        middle += seconds / 2

    cli("demo", "--out", result.folder, status=2)
    printed = cli("demo", "--out", result.folder, "--overwrite", "--threads", 1).stdout
    assert printed.split()[-1] == result.page.as_uri()
    assert "data:audio/mpeg" in result.page.read_text(encoding="utf-8")
