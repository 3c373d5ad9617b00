"""The evaluation report in Chromium, opened from disk."""

import csv

import pytest
from playwright.sync_api import expect

from soundscene.audio import write_wav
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
        update={"validated_history": history, "kept_epoch": 2}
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
        "40.0,55.0",
        "310.0,145.0",
    ]
    assert page.locator("#calibration circle").count() > 0
    expect(page.locator("figure .file")).to_contain_text(["street-", "street-"])
    assert page.locator("figure img").first.evaluate("image => image.naturalHeight") == 96
    page.locator("figure button").first.click()
    expect_playing(page, 0, "figure:first-child audio")

    refused = cli("evaluate", folder, "no such data", "--report", report, status=2)
    assert "--overwrite" in refused.stderr
