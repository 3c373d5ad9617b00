import hashlib
import io
import json
import logging
import shutil
import threading
import time
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import soundscene
from soundscene import download as transfer
from soundscene.datasets import fetch, load_dataset
from soundscene.errors import DatasetError, SoundsceneError, UsageError

RECORD = "/api/records/2589280"


def zipped(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


ARCHIVES = {
    "tau.audio.1.zip": zipped("tau/audio/a.wav", "sound"),
    "tau.meta.zip": zipped("tau/meta.csv", "filename\tscene_label\naudio/a.wav\tpark\n"),
}


def url_of(name):
    return f"/records/2589280/files/{name}?download=1"


def pages_of(archives, keys=("key", "size"), prefix="md5:"):
    files = [
        {keys[0]: name, keys[1]: len(data), "checksum": prefix + hashlib.md5(data).hexdigest()}
        for name, data in archives.items()
    ]
    record = json.dumps({"metadata": {"title": "TAU 2019"}, "files": files}).encode()
    return {RECORD: record} | {url_of(name): data for name, data in archives.items()}


@pytest.fixture(autouse=True)
def zenodo(monkeypatch):
    """A server on loopback that answers as Zenodo does. No test here can reach the real one."""
    state = SimpleNamespace(pages=pages_of(ARCHIVES), asked=[], agents=set(), refusals={})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            state.agents.add(self.headers["User-Agent"])
            if refusals := state.refusals.get(self.path):
                status, retry_after = refusals.pop(0)
                self.send_response(status)
                if retry_after:
                    self.send_header("Retry-After", retry_after)
                self.end_headers()
                return
            self.send_response(200 if self.path in state.pages else 404)
            self.end_headers()
            self.wfile.write(state.pages.get(self.path, b""))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("SOUNDSCENE_ZENODO_URL", state.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


@pytest.mark.parametrize("form", [{}, {"keys": ("filename", "filesize"), "prefix": ""}])
def test_the_returned_folder_is_the_dataset(zenodo, tmp_path, caplog, form):
    caplog.set_level(logging.INFO)
    zenodo.pages = pages_of(ARCHIVES, **form)
    folder = fetch("tau2019", tmp_path / "new")
    assert folder == tmp_path / "new" / "tau"
    assert load_dataset(folder).classes == ("park",)
    assert (folder / "audio" / "a.wav").read_text() == "sound"
    assert "non-commercial" in caplog.text


def test_size_and_licence_come_before_any_download(zenodo, tmp_path):
    shown = []
    with pytest.raises(SoundsceneError, match="declined"):
        fetch("tau2019", tmp_path / "new", confirm=shown.append)
    assert (shown[0].archives, shown[0].download_bytes) == (2, sum(map(len, ARCHIVES.values())))
    assert "non-commercial" in shown[0].licence
    assert zenodo.asked == [RECORD]
    assert not any(tmp_path.iterdir())


def test_a_second_run_does_only_what_is_missing_or_damaged(zenodo, tmp_path):
    folder = fetch("tau2019", tmp_path)
    (folder / "audio" / "a.wav").unlink()
    (folder / "meta.csv").write_text("edited")
    (tmp_path / "tau.meta.zip").write_text("damaged")
    zenodo.asked.clear()
    fetch("tau2019", tmp_path)
    assert zenodo.asked == [RECORD, url_of("tau.meta.zip")]
    assert (folder / "audio" / "a.wav").read_text() == "sound"
    assert (folder / "meta.csv").read_text() == "edited"
    fetch("tau2019", tmp_path, overwrite=True, confirm=lambda _: False)
    assert load_dataset(folder).classes == ("park",)


def test_a_wrong_checksum_leaves_only_the_finished_archives(zenodo, tmp_path):
    zenodo.pages[url_of("tau.meta.zip")] = ARCHIVES["tau.meta.zip"][:-1]
    with pytest.raises(DatasetError, match=r"tau\.meta\.zip: its checksum is wrong"):
        fetch("tau2019", tmp_path, retries=0)
    assert [path.name for path in tmp_path.iterdir()] == ["tau.audio.1.zip"]


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        ({}, "Cannot reach .*404"),
        ({RECORD: b"<html>Down for maintenance"}, "did not answer with a Zenodo record"),
        ({RECORD: pages_of(ARCHIVES)[RECORD]}, "Cannot download tau.audio.1.zip: 404"),
        (pages_of({"../up.zip": b""}), "not a plain file name"),
        (pages_of({"a.zip": zipped("../up.txt", "")}), "outside"),
        (pages_of({"a.zip": b"no archive"}), "cannot be unpacked"),
        (pages_of({"a.zip": zipped("tau/README", "")}), "no meta.csv"),
    ],
)
def test_a_wrong_answer_is_a_clear_error(zenodo, tmp_path, pages, message):
    zenodo.pages = pages
    with pytest.raises(DatasetError, match=message):
        fetch("tau2019", tmp_path / "new", base_url=zenodo.url + "/", retries=0)
    assert not list(tmp_path.glob("up.*"))


def test_a_full_disk_is_found_before_downloading(zenodo, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=300))
    with pytest.raises(DatasetError, match="Make room"):
        fetch("tau2019", tmp_path)
    assert zenodo.asked == [RECORD]


def test_an_unknown_dataset(tmp_path):
    with pytest.raises(UsageError, match="Did you mean tau2020-mobile"):
        fetch("tau2020mobile", tmp_path)


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=waits.append, time=lambda: 1e9))
    return waits


def test_every_request_names_soundscene(zenodo, tmp_path):
    fetch("tau2019", tmp_path)
    assert zenodo.agents == {f"soundscene/{soundscene.__version__}"}


@pytest.mark.parametrize("page", [RECORD, url_of("tau.meta.zip")])
@pytest.mark.parametrize(
    ("refusals", "expected"),
    [
        ([(429, "7"), (429, "60"), (503, "1")], [7, 60, 1]),
        ([(429, formatdate(1e9 + 90, usegmt=True))], [90]),
        ([(429, formatdate(1e9 - 90, usegmt=True))], [0]),
        ([(429, None), (429, "soon")], [2, 4]),
    ],
)
def test_a_busy_server_is_waited_for(zenodo, tmp_path, waits, page, refusals, expected):
    zenodo.refusals[page] = list(refusals)
    assert load_dataset(fetch("tau2019", tmp_path, retries=0)).classes == ("park",)
    assert waits == expected


def test_the_wait_is_real(zenodo, tmp_path):
    zenodo.refusals[RECORD] = [(429, "1")]
    began = time.monotonic()
    fetch("tau2019", tmp_path)
    assert time.monotonic() - began >= 1


@pytest.mark.parametrize(
    ("refusal", "message", "requests"),
    [((429, "7200"), "asks to wait 120 minutes", 1), ((429, "1"), "429", 6), ((403, ""), "403", 1)],
)
def test_a_server_that_keeps_refusing_is_left(zenodo, tmp_path, waits, refusal, message, requests):
    zenodo.refusals[RECORD] = [refusal] * 99
    with pytest.raises(DatasetError, match=message):
        fetch("tau2019", tmp_path)
    assert len(zenodo.asked) == requests


def test_one_file_is_tried_again_and_replaces_nothing_until_it_is_right(zenodo, tmp_path, waits):
    url, path, counted = zenodo.url + "/file", tmp_path / "file", []
    path.write_text("old")
    expected = {"size": 3, "checksum": "sha256:" + hashlib.sha256(b"new").hexdigest()}
    zenodo.pages["/file"] = b"wrong"
    with pytest.raises(transfer.TransferError, match="checksum"):
        transfer.download_file(url, path, **expected, advance=counted.append)
    assert (path.read_text(), sum(counted), len(zenodo.asked)) == ("old", 0, 3)
    zenodo.pages["/file"], zenodo.refusals["/file"] = b"new", [(502, None)]
    transfer.download_file(url, path, **expected)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]
