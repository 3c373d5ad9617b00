import json
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import soundscene
from soundscene.audio import resample, write_wav
from soundscene.model.spec import Calibration
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

EXAMPLES = Path(__file__).parents[2] / "examples"
WITHOUT_SOUNDSCENE = (
    "import runpy, sys; sys.modules['soundscene'] = sys.modules['onnx'] = None; "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)
PREDICT_IN_THE_PAGE = """async () => {
    const [{ openModel }, { decode }] = [await import("./model.js"), await import("./audio.js")];
    const [graph, recording] = [...document.querySelectorAll("input")].map(x => x.files[0]);
    const model = await openModel(new Uint8Array(await graph.arrayBuffer()));
    return model.predict(await decode(recording));
}"""
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def run_with_numpy(*arguments):
    command = [sys.executable, "-c", WITHOUT_SOUNDSCENE, EXAMPLES / "predict_with_numpy.py"]
    printed = subprocess.run([*command, *arguments], capture_output=True, check=True).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_numpy_alone_reproduces_the_test_vector(shipped):
    (said,) = run_with_numpy(shipped / "waveform.onnx", shipped / "waveform.test.wav")
    expected = json.loads((shipped / "waveform.test.json").read_text())
    assert said["scores"] == pytest.approx(expected["scores"], abs=1e-5)
    assert said["status"] == expected["status"]


def test_numpy_alone_follows_a_recording_at_another_rate(shipped, tmp_path):
    parts = [synthesise("rain", 7, 0, 2), np.zeros((2, 2 * SAMPLE_RATE))]
    walk = np.concatenate([*parts, synthesise("street", 7, 0, 3)], axis=1)
    write_wav(tmp_path / "walk.wav", resample(walk, SAMPLE_RATE, 22_050), 22_050)
    said = run_with_numpy(shipped / "waveform.onnx", tmp_path / "walk.wav")
    found = [(row["start"], row["label"]) for row in said]
    assert found == [(0, "rain"), (2, None), (4, "street"), (5, "street")]


@pytest.fixture
def page(scenes):
    """The example page in Chromium, whose microphone hears rain."""
    if not (EXAMPLES / "browser" / "node_modules" / "onnxruntime-web").is_dir():
        pytest.skip("onnxruntime-web is absent: run `npm install` in examples/browser")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={scenes / 'audio' / 'rain-7-0.wav'}",
    ]
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLES / "browser")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        expect.set_options(timeout=60_000)
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        yield page
        server.shutdown()


def choose_model(page, folder):
    page.set_input_files("#model", folder / "waveform.onnx")
    expect(page.locator("#message")).to_contain_text("Ready")


@pytest.mark.slow
@pytest.mark.parametrize("system", ["compact", "mars-type2-ms"])
def test_chromium_gives_the_scores_of_predict(page, untrained, real_data, system, tmp_path):
    sharp = Calibration(temperature=0.2, unfamiliar_above=1.0, clips=1, accuracy=1, log_loss=0)
    model = untrained(system).model.changed(window_seconds=10.0, calibration=sharp)
    choose_model(page, soundscene.export(model, tmp_path / "out", waveform=True).model.folder)
    for path in sorted((real_data / "binaural").glob("*.flac"))[:3]:
        page.set_input_files("#recording", path)
        scores = dict(page.evaluate(PREDICT_IN_THE_PAGE)["scores"])
        assert scores == pytest.approx(model.predict(path).scores, abs=1e-3)


@pytest.mark.slow
def test_the_page_takes_dropped_files_and_the_microphone(page, model, scenes, tmp_path):
    small = soundscene.export(model, tmp_path / "small", int8=True, data=scenes).model
    marked_up = small.changed(classes=("forest", "rain", "<b>straße</b>"))
    choose_model(page, soundscene.export(marked_up, tmp_path / "out", waveform=True).model.folder)

    street = list((scenes / "audio" / "street-0-0.wav").read_bytes())
    page.evaluate(DROP, ["<i>walk</i>.wav", street])
    expect(page.locator("#scene")).to_contain_text("<b>straße</b>")
    expect(page.locator("#message")).to_have_text("<i>walk</i>.wav")

    page.evaluate(DROP, ["notes.txt", list(b"not audio")])
    expect(page.locator("#message")).to_contain_text("Cannot use notes.txt")
    expect(page.locator("#scores tr")).to_have_count(0)

    page.click("#microphone")
    expect(page.locator("#message")).to_have_text("The last 2 s from the microphone")
    expect(page.locator("#scene")).to_contain_text("rain")
    page.click("#microphone")
    expect(page.locator("#microphone")).to_have_text("Listen to the microphone")
