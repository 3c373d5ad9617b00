"""The download, from a server on loopback that stands for the makers'."""

import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import soundscene
from soundscene import ModelError
from soundscene.encoders import catalogue, efficientat, load_encoder
from soundscene.training.heads import member

NAME = "mn04_as_mAP_432.pt"
TABLE = "class_labels_indices.csv"


@pytest.fixture
def makers(encoders, tmp_path, monkeypatch):
    content, table = ((encoders / name).read_bytes() for name in (NAME, TABLE))
    state = SimpleNamespace(
        content=content, mode="well", asked=0, cached=tmp_path / "cache/encoders"
    )
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith(TABLE):
                self.send_response(404 if state.mode == "no table" else 200)
                self.end_headers()
                self.wfile.write(table)
                return
            state.asked += 1
            if state.mode == "mute":
                over.wait(60)
                return
            self.send_response({"gone": 404, "busy": 429}.get(state.mode, 200))
            self.send_header("Content-Length", str(len(state.content)))
            self.send_header("Retry-After", "30")
            self.end_headers()
            self.wfile.write(
                state.content[
                    : {"well": None, "no table": None, "gone": 0, "busy": 0}.get(state.mode, 99_999)
                ]
            )
            over.wait(60 * (state.mode == "stalls"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{NAME}"
        release = catalogue.Release(url, hashlib.sha256(content).hexdigest(), len(content))
        monkeypatch.setitem(catalogue.PRETRAINED, "mn04", release)
        url = f"http://127.0.0.1:{server.server_port}/{TABLE}"
        release = catalogue.Release(url, hashlib.sha256(table).hexdigest(), len(table))
        monkeypatch.setattr(catalogue, "TAG_TABLE", release)
        monkeypatch.setattr(catalogue, "PATIENCE", 2)
        monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("SOUNDSCENE_ENCODERS")
        yield state
        over.set()
        server.shutdown()


def test_it_is_downloaded_and_converted_once(makers, monkeypatch):
    from soundscene.encoders.encoder import _opened

    _opened.cache_clear()
    graph = load_encoder("mn04").graph
    _opened.cache_clear()
    monkeypatch.setattr(efficientat, "convert", pytest.fail)
    assert load_encoder("mn04").graph == graph
    assert makers.asked == 1
    assert (makers.cached / NAME).read_bytes() == makers.content


def test_a_wrong_checksum_is_an_error_and_is_not_kept(makers, scenes, tmp_path):
    makers.content = makers.content[:-1] + b"!"
    with pytest.raises(ModelError, match="wrong checksum"):
        soundscene.train(scenes, tmp_path / "model")
    assert list(makers.cached.iterdir()) == []
    (makers.cached / NAME).write_bytes(makers.content)
    with pytest.raises(ModelError, match=r"wrong checksum\. Delete it"):
        soundscene.train(scenes, tmp_path / "model")


@pytest.mark.parametrize("mode", ["gone", "busy", "mute", "stalls", "cut"])
@pytest.mark.slow
def test_without_it_the_default_is_statistics_and_pretrained_fails(
    mode, makers, scenes, tmp_path, caplog
):
    makers.mode = mode
    advice = (
        f"{NAME} another way, and put it in {makers.cached}, or in a folder that SOUNDSCENE_ENC"
    )
    with pytest.raises(ModelError, match=advice):
        soundscene.train(scenes, tmp_path / "model", system="pretrained")
    caplog.clear()
    model = soundscene.train(scenes, tmp_path / "model", settings={"variants": 1}, threads=1)
    assert model.spec.system == "statistics"
    [line] = [r.getMessage() for r in caplog.records if r.levelno == logging.WARNING]
    assert advice in line
    assert "Using `statistics` instead" in line
    assert "\n" not in line
    assert not list(model.folder.glob("*LICENSE*"))


def test_a_resumed_run_keeps_its_choice(makers, scenes, tmp_path, monkeypatch):
    def interrupted(out):
        def press_ctrl_c(*_):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(member, "head_graph", press_ctrl_c)
            with pytest.raises(KeyboardInterrupt):
                soundscene.train(scenes, out, settings={"variants": 1})

    makers.mode = "gone"
    interrupted(tmp_path / "without")
    makers.mode = "well"
    assert soundscene.train(scenes, tmp_path / "without").spec.system == "statistics"

    interrupted(tmp_path / "with")
    makers.mode = "gone"
    (makers.cached / NAME).unlink()
    with pytest.raises(ModelError, match="cannot be downloaded"):
        soundscene.train(scenes, tmp_path / "with")


def test_a_model_needs_no_encoder_file_even_to_go_on_from(makers, pretrained, scenes, tmp_path):
    clip = scenes / "audio" / "rain-7-0.wav"
    assert soundscene.load(pretrained.folder).predict(clip).label == "rain"
    for option in ("init", "teacher"):
        system = "statistics" if option == "teacher" else None
        model = soundscene.train(scenes, tmp_path / option, system=system, **{option: pretrained})
        assert model.predict(clip).label == "rain"
    assert "Schmid" in (tmp_path / "init" / "1-pretrained.LICENSE.txt").read_text()
    assert makers.asked == 0


def test_a_cache_that_cannot_be_written_still_gives_the_encoder(makers, tmp_path, monkeypatch):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("SOUNDSCENE_CACHE", str(tmp_path / "a-file" / "cache"))
    assert load_encoder("mn04").digest == load_encoder("mn04").digest
    assert makers.asked == 1


def test_everyday_downloads_both_files_or_says_where_they_go(makers):
    makers.mode = "gone"
    with pytest.raises(ModelError, match=f"{NAME}.*{makers.cached}.*{TABLE}"):
        soundscene.load("everyday")
    makers.mode = "no table"
    assert load_encoder("mn04").tag_names == ()
    with pytest.raises(ModelError, match=f"{TABLE}.*{makers.cached}"):
        soundscene.load("everyday")
    makers.mode = "well"
    assert "street" in soundscene.load("everyday").classes
    assert {path.name for path in makers.cached.iterdir()} >= {NAME, TABLE}
