"""The app's server, from outside."""

import http.client
import io
import json
import signal
import socket

import numpy as np
import pytest
import soundfile

from soundscene.audio import file_digest


def ask(app, path, *, body=None, token=True, **headers):
    connection = http.client.HTTPConnection(app.root.removeprefix("http://"), timeout=60)
    path += ("&" if "?" in path else "?") + f"token={app.token}" if token else ""
    headers = {"Content-Type": "application/json", **headers}
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


def test_only_the_printed_address_gets_in(start, card):
    app, digest = start(), file_digest(card / "walk.wav")
    answer = {"stretches": [{"digest": digest, "start": 0, "end": 10}], "scene": "forest"}
    paths = [
        "/",
        "/recordings",
        "/report",
        *(f"/{k}/{digest}" for k in ("recording", "sound", "picture")),
    ]
    for path, body in [*((path, None) for path in paths), ("/api/answer", answer)]:
        assert ask(app, path, body=body, token=False)[0] == 403
        assert ask(app, f"{path}?token=%C3%A9{app.token[1:]}", body=body, token=False)[0] == 403
        assert ask(app, path, body=body, Host="example.org")[0] == 403
        assert ask(app, path, body=body, Origin="http://example.org")[0] == 403
        assert ask(app, path, body=body, Origin="http://127.0.0.1:1")[0] == 403
        assert ask(app, path, body=body, Origin="null")[0] == 403
        assert app.rows() == []
        assert ask(app, path, body=body, Origin=app.root)[0] == 200
    assert [row["label"] for row in app.rows()] == ["forest"]

    (card / "secret.txt").write_text("the secret")
    for path in (
        "/sound/..%2Fcard%2Fsecret.txt",
        "/static/labels.csv",
        f"/sound/{file_digest(card / 'secret.txt')}",
    ):
        status, content, _ = ask(app, path)
        assert status in (400, 404)
        assert b"the secret" not in content
    for name, body in (
        ("run", {"a": 1}),
        ("_notices", {"a": 1}),
        ("answer", {"stretches": 1}),
        ("answer", [1]),
    ):
        assert ask(app, f"/api/{name}", body=body)[0] == 400

    # Had it listened on every address, this one could not be taken beside it.
    with socket.socket() as other:
        other.bind(("127.0.0.2", int(app.root.rpartition(":")[2])))
    app.process.send_signal(signal.SIGINT)
    assert app.process.wait(30) in (0, 130)


def test_any_format_is_sent_as_wav_and_quiet_sound_is_turned_up(start, card):
    tone = 1e-3 * np.sin(2 * np.pi * 500 * np.arange(3 * 96_000) / 96_000)
    soundfile.write(card / "quiet.aiff", np.stack([tone, tone], 1) + 0.2, 96_000, "FLOAT")
    app = start()
    while json.loads(ask(app, "/api/progress", body={"mode": "spot"})[1])["progress"][
        "recordings_left"
    ]:
        pass
    status, content, headers = ask(app, f"/sound/{file_digest(card / 'quiet.aiff')}")
    samples, rate = soundfile.read(io.BytesIO(content))
    assert (status, headers["Content-Type"], rate, samples.shape) == (
        200,
        "audio/wav",
        48_000,
        (144_000,),
    )
    assert 20 * np.log10(np.sqrt(np.mean(samples**2))) == pytest.approx(-24, abs=0.5)
    assert np.abs(np.fft.rfft(samples)).argmax() / 3 == 500

    path = f"/sound/{file_digest(card / 'walk.wav')}?start=20&end=30"
    whole = ask(app, path)[1]
    source, rate = soundfile.read(card / "walk.wav")
    assert (
        np.corrcoef(soundfile.read(io.BytesIO(whole))[0], source[20 * rate : 30 * rate])[0, 1]
        > 0.9999
    )
    for first, last in (0, 9), (43, 46), (100_001, len(whole) - 1):
        status, part, headers = ask(app, path, Range=f"bytes={first}-{last}")
        assert (status, headers["Content-Range"]) == (206, f"bytes {first}-{last}/{len(whole)}")
        assert len(part) == last + 1 - first
        assert part[:1] == whole[first : first + 1] or first > 44
    found, wanted = (np.frombuffer(each[1:], "<i2") for each in (part, whole[100_001:]))
    assert np.corrcoef(found, wanted)[0, 1] > 0.9999
    assert ask(app, path, Range=f"bytes={len(whole)}-")[0] == 416


def test_a_port_in_use_is_named_and_no_project_is_begun(cli, card, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = cli("label", card, "--out", tmp_path / "new", "--port", port, status=1)
    assert f"Cannot listen on port {port}" in refused.stderr
    assert not (tmp_path / "new").exists()


def test_rows_that_contradict_each_other_are_pointed_out(start, card):
    with (card.parent / "project" / "labels.csv").open("a") as table:
        table.write("walk.wav,0,30,forest,,yes\nwalk.wav,5,6,forest,,yes\nwalk.wav,20,25,rain,,yes")
    reply = ask(start(), "/api/progress", body={"mode": "spot"})[1]
    [notice] = json.loads(reply)["progress"]["notices"]
    assert "forest from 0 s to 30 s" in notice
    assert "rain from 20 s to 25 s" in notice


def test_an_old_copy_of_the_table_is_brought_up_to_date_when_the_app_stops(start, card):
    old = (table := card.parent / "project" / "labels.csv").read_bytes()
    app, stretch = start(), {"digest": file_digest(card / "walk.wav"), "start": 0, "end": 10}
    ask(app, "/api/answer", body={"stretches": [stretch], "scene": "forest"})
    table.write_bytes(old)
    app.process.send_signal(signal.SIGINT)
    app.process.wait(30)
    assert [row["label"] for row in app.rows()] == ["forest"]
