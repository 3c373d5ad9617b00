"""The evaluation report in Chromium, opened from disk."""

import csv
import os
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import soundscene
from soundscene.audio import write_wav
from soundscene.evaluation import Outcome, measure
from soundscene.model.spec import Epoch
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SCRIPT = "</script><script>document.title='ran'</script>"
NAMES = {"forest": SCRIPT, "rain": "=1+1", "street": "cafe/restaurant"}


@pytest.fixture(scope="module")
def odd_model(model):
    history = tuple(
        Epoch(learning_rate=1, loss=loss, validation_loss=1, validation_accuracy=accuracy)
        for loss, accuracy in ((1.5, 0.5), (0.5, 1))
    )
    origin = model.spec.members[0].origin.model_copy(
        update={"validated_history": history, "history": history, "kept_epoch": 1}
    )
    member = model.spec.members[0].model_copy(update={"origin": origin})
    return model.changed(classes=tuple(NAMES.values()), members=(member,))


def expect_playing(page, after, audio="audio"):
    """The sound must run on from `after` seconds."""
    state = "a => a.paused ? -1 : a.currentTime"
    for _ in range(200):
        if (position := page.locator(audio).evaluate(state)) > after + 0.05:
            break
        page.wait_for_timeout(50)
    assert after + 0.05 < position < after + 5


def test_the_report_shows_mistakes_and_plays_them(page, cli, odd_model, tmp_path):
    rows = [("file", "label", "device", "city")]
    for scene, truth in ("forest", "forest"), ("rain", "rain"), ("street", "forest"):
        for location in 0, 1:
            file = f"{scene}-{location}.wav"
            write_wav(tmp_path / file, synthesise(scene, location, 9, 2), SAMPLE_RATE)
            rows.append((file, NAMES[truth], f"<b>{location}", "<i>Turku"))
    with open(tmp_path / "test.csv", "w", newline="") as table:
        csv.writer(table).writerows(rows)
    folder, report = odd_model.save(tmp_path / "model").folder, tmp_path / "report.html"
    cli("evaluate", folder, tmp_path / "test.csv", "--report", report, "--threads", 1)

    page.goto(report.as_uri())
    expect(page.locator(".tiles b").first).to_have_text("75.0%")
    expect(page.locator("#confusion .wrong")).to_have_attribute(
        "title", f"{SCRIPT} taken for cafe/restaurant: 50.0%"
    )
    expect(page.locator("#by-class .name")).to_have_text([SCRIPT, "=1+1"])
    expect(page.locator("#by-device .name")).to_have_text(["<b>0", "<b>1"])
    expect(page.locator("#by-city .name")).to_have_text(["<i>Turku"])
    expect(page.locator(".curve polyline")).to_have_count(3)
    assert page.locator(".training").get_attribute("points").split()[-2:] == [
        "54.0,55.0",
        "310.0,145.0",
    ]
    expect(page.locator(".epoch").first).to_contain_text("which chose epoch 2. The model was then")
    assert page.locator("#calibration circle").count() > 0
    expect(page.locator("#calibration .axis")).to_have_text(["Confidence", "Clips labelled right"])
    expect(page.locator("#by-class .bar")).to_contain_text(["4 clips", "2 clips"])
    expect(page.locator("figure .times").first.locator("span")).to_have_text(["0 s", "1 s", "2 s"])
    expect(page.locator("figure .frequencies").first).to_contain_text("1 kHz")
    expect(page.locator("header")).to_contain_text("holds the sound of 2 clips")
    expect(page.locator("figure .file")).to_contain_text(["street-", "street-"])
    assert page.locator("figure img").first.evaluate("image => image.naturalHeight") == 96
    page.locator("figure button").first.click()
    expect_playing(page, 0, "figure:first-child audio")

    refused = cli("evaluate", folder, "no such data", "--report", report, status=2)
    assert "--overwrite" in refused.stderr


@pytest.fixture(scope="module")
def many_mistakes(odd_model, scenes, tmp_path_factory):
    """Every forest is right; 15 rains are taken for streets, and 1 for a forest; see `said`."""

    def said(clip):
        if clip.label == "street":
            return None if "street-0" in clip.name else "rain"
        return "street" if clip.label == "rain" and "7-1" not in clip.name else "forest"

    manifest, outcomes = soundscene.load_dataset(scenes), []
    for number, clip in enumerate(manifest.clips):
        # The one rain that is taken for a forest is the least confident mistake.
        sure = 0.5 if said(clip) == "forest" else 0.6 + number / 200
        scores = dict.fromkeys(manifest.classes, (1 - sure) / 2) | {said(clip): sure}
        silent = Outcome(clip, None, None, "silent")
        outcomes.append(Outcome(clip, said(clip), scores) if said(clip) else silent)
    report = tmp_path_factory.mktemp("report") / "report.html"
    evaluation = replace(measure(outcomes), manifest=manifest, fold=3)
    soundscene.write_report(odd_model, evaluation, report)
    return report


def test_a_cell_leads_to_its_clips(page, many_mistakes):
    page.goto(many_mistakes.as_uri())
    title, names = page.locator("#clips h2"), page.locator(".cell li:visible > span:first-child")
    expect(page.locator("#data")).to_contain_text("from fold 3 of “scenes”")
    expect(title).to_have_text("32 mistakes", use_inner_text=True)
    expect(page.locator("figure:visible")).to_have_count(12)

    page.get_by_role("link", name="rain taken for forest").click()
    expect(title).to_have_text("rain taken for forest: 1 clip", use_inner_text=True)
    expect(title).to_be_in_viewport()
    expect(names).to_have_text(["rain-7-1.wav"])
    page.locator("figure:visible button").click()
    expect_playing(page, 0, "figure.selected audio")

    page.get_by_role("link", name="rain taken for street").press("Enter")
    expect(names).to_have_count(15)
    page.get_by_role("link", name="street, silent").click()
    expect(names).to_have_text(["street-0-0.wav", "street-0-1.wav"])
    page.get_by_role("link", name="forest, labelled right").click()
    expect(names).to_have_count(16)
    expect(page.locator("figure:visible")).to_have_count(0)
    page.go_back()
    expect(names).to_have_count(2)
    page.get_by_role("link", name="All mistakes").click()
    expect(page.locator("figure:visible")).to_have_count(12)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="poppler is not on PATH")
def test_on_a4_nothing_is_covered_and_colours_stay(page, many_mistakes, tmp_path):
    page.emulate_media(color_scheme="dark")
    page.goto(many_mistakes.as_uri() + "#cell-0-0")
    page.pdf(path=(pdf := tmp_path / "report.pdf"), format="A4")

    def poppler(*command):
        return subprocess.run(command, capture_output=True, check=True).stdout

    text = " ".join(poppler("pdftotext", "-raw", pdf, "-").decode().split())
    for words in ("mean over classes", "Silent clips count as wrong", "32 mistakes", "and 5 more"):
        assert words in text
    assert "Click" not in text
    assert text.count("Epoch") == 2
    for sheet in poppler("pdftotext", "-bbox", pdf, "-").decode().split("<page")[1:]:
        boxes = [list(map(float, re.findall(r'"([\d.]+)"', w))) for w in sheet.split("<word")[1:]]
        for a, b in combinations(boxes, 2):
            assert min(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])) < 3, (a, b)

    *_, data = poppler("pdftoppm", "-l", "1", "-r", "70", pdf).split(b"\n", 3)
    pixels = np.frombuffer(data, np.uint8).reshape(-1, 3).astype(int)
    assert np.median(pixels) == 255
    full_right_cell = 0.76 * np.array([0x4F, 0x83, 0xF5]) + 0.24 * 255
    for colour in full_right_cell, (0xEF, 0x74, 0x70):  # the latter is forest's bar
        assert (abs(pixels - colour).max(axis=1) <= 2).sum() > 100, colour


def test_the_page_tells_no_path_or_user_and_may_leave_sound_out(cli, model, tmp_path):
    home = tmp_path / "ada"
    (home / "field").mkdir(parents=True)
    write_wav(home / "field" / "one.wav", synthesise("rain", 33, 0, 2), SAMPLE_RATE)
    rows = ["file,label", f"{home}/field/one.wav,forest", f"{home}/gone.wav,forest"]
    (home / "test.csv").write_text("\n".join(rows))
    arguments = ["evaluate", model.folder, home / "test.csv", "--report", home / "report.html"]
    environment = {**os.environ, "HOME": str(home)}
    cli(*arguments, "--no-sound", "--threads=1", status=1, env=environment)
    text = re.sub(r"base64,[^\"]*", "", (home / "report.html").read_text())
    assert all(name in text for name in ("field/one.wav", "gone.wav", "“test.csv”", "<img"))
    assert not re.search(rf"\bada\b|{tmp_path.name}|<audio|audio/mpeg|holds the sound", text)
