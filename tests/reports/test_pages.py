"""The pages in Chromium, opened from disk."""

import csv
import shutil
import struct

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

import soundscene
from soundscene.audio import write_wav
from soundscene.model import WindowScores
from soundscene.model.spec import Epoch
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise, synthesise_walk
from soundscene.workflows.timeline_output import write_timelines

SCRIPT = "</script><script>document.title='ran'</script>"
NAMES = {"forest": SCRIPT, "rain": "=1+1", "street": "cafe/restaurant"}
ODD_FILE = "=1+1 <img src=x onerror=alert(1)> #é%20.wav"
ROUTE = [("forest", 10), ("street", 10), ("rain", 10)]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails the test on any script error, dialog or use of the network."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(("file", "data", "blob")) or faults.append(r))
        yield page
        assert page.title() != "ran"
    assert faults == []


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


@pytest.fixture(scope="module")
def samples():
    return synthesise_walk(ROUTE, 0)


@pytest.fixture
def walk(tmp_path, samples):
    write_wav(tmp_path / ODD_FILE, samples, SAMPLE_RATE)
    return tmp_path / ODD_FILE


def show(page, model, audio, **options):
    out = audio.with_name("walk.html")
    [timeline] = write_timelines(model, audio, out, overwrite=True, **options).timelines
    page.goto(out.as_uri())
    return timeline


def click_at(page, share):
    view = page.locator("#view")
    view.click(position={"x": share * view.bounding_box()["width"], "y": 100})


def expect_playing(page, after, audio="audio"):
    """The sound must run on from `after` seconds."""
    state = "a => a.paused ? -1 : a.currentTime"
    for _ in range(200):
        if (position := page.locator(audio).evaluate(state)) > after + 0.05:
            break
        page.wait_for_timeout(50)
    assert after + 0.05 < position < after + 5


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / "downloads" / "reviewed.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return path, list(csv.DictReader(file))


def test_play_relabel_reload_save_and_train(page, model, walk, scenes, tmp_path):
    timeline = show(page, model, walk)
    walk.rename(away := tmp_path / "away")
    page.reload()
    click_at(page, 0.5)
    expect_playing(page, 14.9)
    away.rename(walk)
    expect(page.locator("#chosen")).to_contain_text("street")
    page.keyboard.type("l=new, café\n")
    click_at(page, 0.1)
    page.locator("#labels button", has_text="rain").click()

    page.reload()
    expect(page.locator("#progress")).to_have_text("2 of 3 reviewed")
    expect(page.locator("#totals .name")).to_have_text(["rain", "=new, café"])
    path, rows = saved(page, tmp_path)
    assert [(row["label"], row["reviewed"]) for row in rows] == [
        *(("rain", "yes"), ("'=new, café", "yes"), ("rain", ""))
    ]
    clips = [(c.path, c.start, c.end) for c in soundscene.load_dataset(path).clips]
    assert clips == [(str(walk), s.start, s.end) for s in timeline[:2]]
    again = soundscene.train([scenes, path], tmp_path / "again", epochs=1, threads=1)
    assert again.classes == ["=new, café", "forest", "rain", "street"]


def test_the_keyboard_reviews_the_least_certain_first(page, model, walk, tmp_path):
    timeline = show(page, model, walk)
    least, middle, most = sorted(timeline, key=lambda s: (s.status == "ok", s.confidence))
    expect(page.locator("#list .name")).to_have_text([least.label, middle.label, most.label])
    page.keyboard.press("Enter")
    expect(page.locator("#chosen .name")).to_have_text(middle.label)
    second_choice = page.locator("#labels .name").nth(1).text_content()
    page.keyboard.type("2" + "3z")
    page.keyboard.press("ArrowUp")
    expect_playing(page, middle.start)
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    _, rows = saved(page, tmp_path)
    assert {float(row["start"]): (row["label"], row["reviewed"]) for row in rows} == {
        least.start: (least.label, "yes"),
        middle.start: (second_choice, "yes"),
        most.start: (most.label, ""),
    }


def test_a_page_saves_what_the_csv_format_writes(page, odd_model, walk, tmp_path):
    options = {"start": "2024-12-31T23:59:50", "timezone": "Asia/Kathmandu"}
    show(page, odd_model, walk, **options)
    expect(page.locator("h1")).to_have_text(ODD_FILE)
    assert set(page.locator("#list .name").all_text_contents()) == set(NAMES.values())
    write_timelines(odd_model, walk, tmp_path / "walk.csv", **options)
    with open(tmp_path / "walk.csv", encoding="utf-8", newline="") as file:
        expected = list(csv.DictReader(file))
    for row, other in zip(saved(page, tmp_path)[1], expected, strict=True):
        assert float(row.pop("level_db")) == pytest.approx(float(other.pop("level_db")), abs=0.11)
        assert row == other


def test_a_split_correction_outlasts_a_new_page_with_other_segments(page, model, walk, tmp_path):
    first = show(page, model, walk)[0]
    click_at(page, 0.1)
    page.keyboard.type(" slpond\n")
    [pond] = [row for row in saved(page, tmp_path)[1] if row["reviewed"]]
    assert 3 <= float(pond["start"]) < float(pond["end"]) == first.end

    assert len(show(page, model, walk, scene_seconds=1e60)) == 1
    _, rows = saved(page, tmp_path)
    assert [(row["start"], row["reviewed"]) for row in rows] == [
        *(("0.000", ""), (pond["start"], "yes"), (pond["end"], ""))
    ]
    assert rows[1]["label"] == "pond"


def test_the_index_leads_to_pages_that_play_by_link_after_a_move(
    page, odd_model, samples, tmp_path
):
    (week := tmp_path / "here" / "week").mkdir(parents=True)
    for name in f"20240527_060000 {ODD_FILE}", "20240528_060000.wav":
        write_wav(week / name, samples, SAMPLE_RATE)
    (week / "<b>broken.wav").write_text("not audio")
    last = write_timelines(odd_model, week, week.parent / "out").timelines[0][-1]
    moved = week.parent.rename(tmp_path / "there")

    page.goto((moved / "out" / "index.html").as_uri())
    expect(page.locator(".gap")).to_have_text("gap of 23:59:30")
    expect(page.locator(".notice")).to_contain_text("<b>broken.wav is not audio")
    expect(page.locator("#by-day th")).to_have_text(["", "Mon 27 May", "Tue 28 May"])
    expect(page.locator("#by-day")).to_contain_text(SCRIPT)
    page.locator(".day").first.locator("a").last.click()
    expect(page.locator("#chosen .name")).to_have_text("=1+1")
    page.click("#play")
    expect_playing(page, last.start)
    assert page.locator("audio").evaluate("a => a.currentSrc").startswith(moved.as_uri())
    expect(page.locator("#no-sound")).to_be_hidden()


def test_a_format_that_cannot_be_played_is_named_and_a_copy_can_be_chosen(
    page, model, samples, walk, tmp_path
):
    soundfile.write(tmp_path / "walk.aiff", samples.T, SAMPLE_RATE)
    write_timelines(model, tmp_path / "walk.aiff", f"{tmp_path}/out/")
    page.goto((tmp_path / "out" / "walk.html").as_uri())
    expect(page.locator("#no-sound")).to_contain_text("This browser cannot play walk.aiff")
    expect(page.locator("#no-sound")).to_be_visible()
    page.set_input_files("#choose", walk)
    expect(page.locator("#no-sound")).to_be_hidden()
    click_at(page, 0.5)
    expect_playing(page, 14.9)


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


def test_a_narrow_window_needs_no_scrolling_sideways(page, odd_model, walk):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, odd_model, walk)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_ten_hours_make_a_small_page_that_plays_their_end(
    page, model, samples, tmp_path, monkeypatch
):
    def score_only_sound(window, threads, score=model.score_window):
        silence = WindowScores(window.start, window.end, -150, "silent", np.ones(3) / 3, None, None)
        return silence if window.silent else score(window)

    monkeypatch.setattr(model, "score_window", score_only_sound)
    size, sound = 36_000 * SAMPLE_RATE * 2, (samples[0] * 32768).astype(np.int16).tobytes()
    form = struct.pack("<IHHIIHH", 16, 1, 1, SAMPLE_RATE, 2 * SAMPLE_RATE, 2, 16)
    with open(audio := tmp_path / "long.wav", "wb") as file:
        file.write(b"RIFF%bWAVEfmt %bdata" % (struct.pack("<I", size + 36), form))
        file.write(struct.pack("<I", size))
        file.seek(44 + size - len(sound))  # The hole before it takes no room on the disk.
        file.write(sound)
    timeline = show(page, model, audio, hop=2)
    assert [segment.label for segment in timeline] == [None, "forest", "street", "rain"]
    assert (tmp_path / "walk.html").stat().st_size < 2_000_000
    page.locator("#list button", has_text="rain").click()
    expect_playing(page, timeline[-1].start)
