import pytest

from soundscene.reports.links import public_link, without_paths
from soundscene.timeline.names import public_names


@pytest.fixture(autouse=True)
def _alice(monkeypatch):
    monkeypatch.setenv("LOGNAME", "alice")


@pytest.mark.parametrize(
    ("file", "page", "expected"),
    [
        ("/home/alice/job/card/é #.wav", "/home/alice/job/out/a.html", "../card/%C3%A9%20%23.wav"),
        ("/home/alice/card/a.wav", "/home/alice/out/a.html", "../card/a.wav"),
        ("/media/alice/CARD/a.wav", "/media/alice/CARD/out/a.html", "../a.wav"),
        ("/media/alice/CARD/a.wav", "/home/alice/out/a.html", None),
        ("/mnt/card/a.wav", "/srv/out/a.html", None),
        ("/home/bob/card/a.wav", "/home/alice/out/a.html", None),
        ("/data/Alice/a.wav", "/data/out/a.html", None),
        ("/data/card/a.wav", "/data/alice/out/a.html", None),
    ],
)
def test_links(file, page, expected):
    assert public_link(file, page) == expected


@pytest.mark.parametrize(
    ("files", "title", "names"),
    [
        (["/home/alice/job/n/a.wav", "/home/alice/job/s/a.wav"], "job", ["n/a.wav", "s/a.wav"]),
        (["/home/alice/a.wav", "/home/alice/s/a.wav"], "", ["a.wav", "s/a.wav"]),
        (["/media/alice/CARD/a.wav", "/home/alice/s/a.wav"], "", ["CARD/a.wav", "s/a.wav"]),
        (["/home/alice/s/a.wav", "/home/bob/s/a.wav"], "home", ["s/a.wav", "s-2/a.wav"]),
        (["/mnt/x/y/n/a.wav", "/srv/s/a.wav"], "", ["y/n/a.wav", "s/a.wav"]),
    ],
)
def test_names(files, title, names):
    assert public_names(files) == (title, names)


def test_a_message_loses_its_path_however_that_is_spelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    message = f"{tmp_path}/card/a.wav and card/a.wav"
    assert without_paths(message, {"card/a.wav": "n/card/a.wav"}) == "n/card/a.wav and n/card/a.wav"
