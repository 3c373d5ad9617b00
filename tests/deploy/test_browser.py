"""The example page, in Chromium."""

import shutil
import subprocess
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
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise, synthesise_walk

EXAMPLE = Path(__file__).parents[2] / "examples" / "browser"
LISTEN = "Listen to the microphone"
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(text, (x) => x.charCodeAt())], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
KEEP_THE_MICROPHONE = """{
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wish) => {
        const stream = await open(wish);
        [window.track] = stream.getTracks();
        return stream;
    };
    window.AudioContext = class extends AudioContext {
        constructor(options) { window.context = super(options); }
    };
}"""
# A timer fires only while the page is free, so it sees no progress of a page that is frozen.
WATCH_THE_PROGRESS = """() => {
    const bar = document.querySelector("progress");
    window.shares = new Set();
    setInterval(() => bar.hidden || shares.add(bar.value), 1);
}"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser(scenes):
    """Its microphone hears rain."""
    for package in "onnxruntime-web", "mediabunny":
        if not (EXAMPLE / "node_modules" / package).is_dir():
            pytest.skip(f"{package} is absent: run `npm install` in examples/browser")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={scenes / 'audio' / 'rain-7-0.wav'}",
    ]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """`visit(folder)` serves it, and opens its page."""
    page, servers = browser.new_page(), []

    def serve(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.add_init_script(KEEP_THE_MICROPHONE)
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        return page

    yield serve
    page.close()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def page(visit):
    page = visit(EXAMPLE)
    expect(page.locator("#message")).to_have_text("Choose a model.")
    return page


def choose_model(page, folder):
    page.set_input_files("#model", folder / "waveform.onnx")
    expect(page.locator("#message")).to_contain_text("Ready")


def drop(page, files):
    page.evaluate(DROP, [[name, content.decode("latin-1")] for name, content in files.items()])


def assert_predicts(page, model, path, tolerance):
    page.set_input_files("#recording", path)
    expect(page.locator("#scores tr")).to_have_count(len(model.classes))
    expect(page.locator("#message")).to_contain_text(path.name)
    scores = page.eval_on_selector_all("meter", "all => all.map(x => [x.ariaLabel, x.value])")
    expected = model.predict(path)
    assert dict(scores) == pytest.approx(expected.scores, abs=tolerance), path.name
    doubt = "Unfamiliar, nearest to " * (expected.status == "unfamiliar")
    assert page.text_content("#scene") == doubt + expected.label


def encode(samples, rate, target):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on PATH")
    # Whole frames of AAC, and their exact length: Chromium drops padding that `predict` hears.
    samples = resample(samples.astype(np.float32), SAMPLE_RATE, rate)
    write_wav(source := target.with_suffix(".wav"), samples[:, samples.shape[1] % 1024 :], rate)
    exact = ["-movie_timescale", str(rate)] * (target.suffix == ".m4a")
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *exact, target], check=True)
    return target


@pytest.mark.parametrize("system", ["compact", "mars-type2-ms"])
def test_real_clips_get_the_scores_of_predict(page, untrained, real_data, system, tmp_path):
    sharp = Calibration(temperature=0.2, unfamiliar_above=1.0, clips=1, accuracy=1, log_loss=0)
    model = untrained(system).model.changed(window_seconds=10.0, calibration=sharp)
    choose_model(page, soundscene.export(model, tmp_path / "out", waveform=True).model.folder)
    for path in sorted((real_data / "binaural").glob("*.flac"))[:3]:
        assert_predicts(page, model, path, 1e-3)


@pytest.mark.parametrize("system", ["model", "pretrained"])
def test_compressed_files_get_the_scores_of_predict_at_any_rate(page, request, system, tmp_path):
    model = request.getfixturevalue(system)
    choose_model(page, soundscene.export(model, tmp_path / "out", waveform=True).model.folder)
    # Two scenes at once, because scores near 0 and 1 would hide a difference.
    mixed = (synthesise("forest", 7, 0, 4.6) + synthesise("street", 7, 0, 4.6)) / 2
    for rate in 8_000, 16_000, 44_100, 48_000:
        for ending in "m4a", "mp3", "ogg":
            path = encode(mixed, rate, tmp_path / f"{rate}.{ending}")
            assert_predicts(page, model, path, 0.005)
            assert ("sample rate is lower" in page.text_content("#message")) == (rate == 8_000)


def test_a_long_file_shows_progress_and_can_be_given_up(page, shipped, scenes, tmp_path):
    walk = np.tile(synthesise_walk([("rain", 10)], 0)[:1], 54)
    write_wav(tmp_path / "long.wav", walk, 22_050)
    choose_model(page, shipped)
    page.evaluate(WATCH_THE_PROGRESS)
    page.set_input_files("#recording", tmp_path / "long.wav")
    page.wait_for_function("[...shares].filter(share => 0 < share && share < 1).length > 5")
    page.set_input_files("#recording", scenes / "audio" / "street-0-0.wav")
    expect(page.locator("#message")).to_have_text("street-0-0.wav")
    expect(page.locator("#scene")).to_have_text("street")
    expect(page.locator("progress")).to_be_hidden()


def test_dropped_files_are_used_and_their_names_stay_text(page, model, scenes, tmp_path):
    small = soundscene.export(model, tmp_path / "small", int8=True, data=scenes).model
    marked_up = small.changed(classes=("forest", "rain", "<b>straße</b>"))
    folder = soundscene.export(marked_up, tmp_path / "out", waveform=True).model.folder
    street = (scenes / "audio" / "street-0-0.wav").read_bytes()
    drop(page, {"<i>walk</i>.wav": street, "own.onnx": (folder / "waveform.onnx").read_bytes()})
    expect(page.locator("#scene")).to_contain_text("<b>straße</b>")
    expect(page.locator("#message")).to_have_text("<i>walk</i>.wav")
    assert page.input_value("#model").endswith("own.onnx")


def test_what_is_no_recording_or_too_short_gets_no_label(page, shipped, scenes, tmp_path):
    write_wav(tmp_path / "click.wav", synthesise("rain", 7, 0, 1)[:, :800], SAMPLE_RATE)
    choose_model(page, shipped)
    for name, content, cause in [
        ("notes.txt", b"not audio", "this browser cannot decode it"),
        ("click.wav", (tmp_path / "click.wav").read_bytes(), "it is too short"),
    ]:
        page.set_input_files("#recording", scenes / "audio" / "rain-7-0.wav")
        expect(page.locator("#scene")).to_contain_text("rain")
        drop(page, {name: content})
        expect(page.locator("#message")).to_contain_text(f"Cannot use {name}: {cause}")
        expect(page.locator("#scores tr")).to_have_count(0)
        expect(page.locator("#scene")).to_be_empty()


def test_a_refused_model_is_explained_and_leaves_none_in_use(page, shipped, scenes):
    rain = (scenes / "audio" / "rain-7-0.wav").read_bytes()
    for content, cause in [
        ((shipped / "waveform.onnx").read_bytes()[:9999], "it is damaged, or not an ONNX file"),
        (b"", "it is damaged, or not an ONNX file"),
        (next(shipped.glob("1-*.onnx")).read_bytes(), "it is not a waveform.onnx"),
        ((shipped / "streaming.onnx").read_bytes(), "it is not a waveform.onnx"),
    ]:
        choose_model(page, shipped)
        drop(page, {"new.onnx": content, "rain.wav": rain})
        expect(page.locator("#message")).to_have_text(
            f"Cannot use new.onnx: {cause}. Make one with soundscene export --waveform."
        )
        expect(page.locator("#recording")).to_be_disabled()
        expect(page.locator("#microphone")).to_be_disabled()
        assert page.input_value("#model") == ""
        drop(page, {"rain.wav": rain})
        expect(page.locator("#message")).to_contain_text("choose a model first")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("document.querySelector('#microphone').click()", "Stopped listening."),
        ("track.dispatchEvent(new Event('ended'))", "it has stopped. Check that it is plugged in"),
        ("context.suspend()", "it has stopped. Check that it is plugged in"),
    ],
    ids=["stopped", "unplugged", "interrupted"],
)
def test_the_microphone_is_followed_until_it_ends(page, shipped, ending, message):
    choose_model(page, shipped)
    for _ in range(2):
        page.click("#microphone")
        expect(page.locator("#message")).to_have_text("The last 2 s from the microphone")
        expect(page.locator("#scene")).to_contain_text("rain")
        page.evaluate(ending)
        expect(page.locator("#message")).to_contain_text(message)
        expect(page.locator("#microphone")).to_have_text(LISTEN)
        expect(page.locator("#scene")).to_be_empty()
        page.wait_for_function("track.readyState == 'ended' && context.state == 'closed'")


@pytest.mark.parametrize("installed", [[], ["mediabunny"], ["onnxruntime-web"]], ids=str)
def test_without_its_packages_the_page_says_to_install_them(visit, tmp_path, installed):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy", ignore=lambda *_: ["node_modules"])
    (copy / "node_modules").mkdir()
    for package in installed:
        (copy / "node_modules" / package).symlink_to(EXAMPLE / "node_modules" / package)
    page = visit(copy)
    page.wait_for_function("document.querySelector('#message').textContent != 'Starting…'")
    expect(page.locator("#message.failed")).to_contain_text("npm install")
    expect(page.locator("#model")).to_be_disabled()


def test_opened_as_a_file_the_page_says_to_serve_it(page):
    page.goto((EXAMPLE / "index.html").as_uri())
    expect(page.locator("#message.failed")).to_contain_text("python -m http.server")
