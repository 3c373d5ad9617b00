"""The report in Chromium, opened from disk."""

import csv
import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import soundscene
from soundscene.audio import file_digest, write_wav
from soundscene.datasets import SpotCheck
from soundscene.reports.survey_charts import scene_codes
from soundscene.reports.survey_page import survey_page
from soundscene.timeline import Segment, Survey, Timeline
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

SCRIPT = "</script><script>document.title='ran'</script>"
ODD = "=1+1 <img src=x onerror=alert(1)> #é%20"
# Each minute is a start, and (scene, seconds, level) for its parts. 31 May is a Friday.
MINUTES = {
    "north": [
        ("2024-05-31 08:00", [("bus", 45, -30), ("park", 15, -50)]),
        ("2024-05-31 08:10", [("bus", 45, -30), ("park", 15, -50)]),
        ("2024-05-31 10:00", [(None, 60, -150)]),
        ("2024-06-01 08:00", [("park", 60, -60)]),
    ],
    ODD: [("2024-05-31 08:00", [(SCRIPT, 60, -40)]), (None, [("park", 60, -40)])],
}


@pytest.fixture
def show(page, tmp_path):
    def show(full_scale_db=None, **options):
        survey = Survey()
        for site, minutes in MINUTES.items():
            for number, (began, parts) in enumerate(minutes):
                segments, start = [], 0
                for scene, seconds, _ in parts:
                    status, reviewed = "ok" if scene else "silent", scene == "bus" and not number
                    span, start = (start, start + seconds), start + seconds
                    segments.append(Segment(*span, scene, 1, status, 0, reviewed=reviewed))
                levels = np.repeat([p[2] for p in parts], [8 * p[1] for p in parts]).astype("f")
                file, time = f"job/{site}/{number}.wav", began and datetime.fromisoformat(began)
                timeline = Timeline(file, (*segments,), 8000, time, levels=levels, site=site)
                survey.add(timeline.at_full_scale(full_scale_db))
        pages = {timeline.file: "page.html" for timeline in survey.timelines}
        html = survey_page(survey, model=SCRIPT, classes=["bus"], pages=pages, sounds={}, **options)
        (tmp_path / "index.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "index.html").as_uri())

    return show


def north(page, section):
    return page.locator(f"#{section} .card", has=page.locator("h2, h3", has_text="north"))


def labels(cells):
    return cells.locator("[data-hour]").evaluate_all("cells => cells.map(c => c.ariaLabel)")


def test_the_figures_on_the_page(page, show):
    show(spot_check=SpotCheck(17, 20))
    expect(page.locator("#summary h2")).to_have_text([ODD, "north"])
    # (90 s × 1e-3 + 30 s × 1e-5 + 60 s × 1e-6) / 180 s
    summary = ["4 min 00 s", "−33.0 dBFS", "−60.0 dBFS", "19%"]
    expect(north(page, "summary").locator("dd")).to_have_text(summary)
    park = north(page, "scenes").locator("tr", has_text="park").locator("td")
    expect(park).to_have_text(["", "37.5%", "1 min 30 s", "−54.0", "−50.0", "−60.0", "−60.0"])
    assert labels(north(page, "calendar")) == [
        "Fri 31 May 08:00: bus 75%, park 25%, of 2 min 00 s recorded",
        "Fri 31 May 10:00: (silent) 100%, of 1 min 00 s recorded",
        "Sat 1 Jun 08:00: park 100%, of 1 min 00 s recorded",
    ]
    assert labels(north(page, "week"))[::2] == [
        "Weekdays 08:00: bus 75%, park 25%, of 2 min 00 s recorded",
        "Weekends 08:00: park 100%, of 1 min 00 s recorded",
    ]
    column = north(page, "week").locator("[data-hour]").first
    assert column.locator("i", has_text="Bu").bounding_box()["height"] == pytest.approx(
        0.75 * column.bounding_box()["height"], abs=1
    )
    assert labels(north(page, "levels")) == [
        "08:00: LAeq −33.0, LA10 −30.0, LA50 −40.0, LA90 −60.0 dBFS"
    ]
    expect(north(page, "level-calendar").locator("button")).to_have_text(["-31", "–", "-60"])
    for words in "45 s, which is 12%", "17 of 20", "64% to 95%", "not sound pressure levels":
        expect(page.locator("#trust")).to_contain_text(words)
    for words in SCRIPT, "Fri 31 May 2024 to Sat 1 June 2024", "1 recording has no clock time":
        expect(page.locator("#method")).to_contain_text(words)


def test_calibrated_levels_say_so(page, show):
    show(full_scale_db=100)
    expect(north(page, "summary").locator("dd").nth(1)).to_have_text("67.0 dB SPL")
    expect(page.locator("main")).not_to_contain_text("dBFS")
    expect(page.locator("#method")).to_contain_text("100.0 dB SPL at north")


def test_a_scene_lists_when_it_occurred(page, show):
    show()
    north(page, "scenes").get_by_role("button", name="park").click()
    expect(page.locator("#found-facts")).to_have_text("3 stretches, 1 min 30 s in all")
    expect(page.locator(".stretch .when")).to_have_text(
        ["Fri 31 May 2024, 08:00:45", "Fri 31 May 2024, 08:10:45", "Sat 1 Jun 2024, 08:00:00"]
    )
    expect(page.locator(".stretch a").first).to_have_attribute("href", "page.html#t=45")
    cells = north(page, "calendar").locator("[data-hour]")
    shares = cells.evaluate_all("cells => cells.map(c => c.style.getPropertyValue('--k'))")
    assert shares == ["0.25", "0", "1"]
    page.locator("#calendar .key").get_by_role("button", name="park").click()
    expect(page.locator(".stretch .when").last).to_have_text(f"{ODD}/1.wav, at 0 s")
    page.locator("#calendar .key").get_by_role("button", name="script").click()
    expect(page.locator("#found")).to_have_text(SCRIPT)


def test_the_keyboard_reaches_every_hour(page, show):
    show()
    cells = north(page, "calendar").locator("[data-hour]")
    page.locator("#calendar .key button").last.focus()
    for key in "Tab", "Tab", "ArrowRight":
        page.keyboard.press(key)
    expect(cells.nth(1)).to_be_focused()
    for key in "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#found")).to_have_text("north, Sat 1 Jun 2024, 08:00 to 09:00")
    expect(page.locator(".stretch a")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#finder")).to_be_hidden()
    expect(cells.nth(2)).to_be_focused()


def test_a_finger_on_a_phone(browser, show, page):
    show()
    with browser.new_context(viewport={"width": 360, "height": 700}, has_touch=True) as context:
        phone = context.new_page()
        phone.goto(page.url)
        cell = north(phone, "calendar").locator("[data-hour]").first
        cell.tap()
        expect(phone.locator(".stretch")).to_have_count(4)
        box = cell.bounding_box()
        assert min(box["width"], box["height"]) >= 24
        assert box["y"] + box["height"] <= phone.locator("#finder").bounding_box()["y"]
        assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_the_print_is_a4_on_white_with_nothing_cut_off(page, show):
    show()
    north(page, "calendar").locator("[data-hour]").first.click()
    page.set_viewport_size({"width": 688, "height": 1000})  # 182 mm
    page.emulate_media(media="print", color_scheme="dark")
    for hidden in "#finder", "#print", "#recordings":
        expect(page.locator(hidden)).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("#method")).to_be_visible()
    spilling = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth).length"
    assert page.locator("html, .scrolls, .calendar button").evaluate_all(spilling) == 0
    # Grey loses the hues, and keeps the letters and the lightness.
    expect(north(page, "calendar").locator("[data-hour]")).to_have_text(["Bu", "–", "Pa"])
    fills = (
        north(page, "calendar")
        .locator("[data-hour]")
        .evaluate_all("cells => cells.map(cell => getComputedStyle(cell).backgroundColor)")
    )
    bus, park = (float(re.match(r"oklch\((\S+)", fill)[1]) for fill in fills[::2])
    assert abs(bus - park) > 0.1
    sizes = re.findall(rb"/MediaBox \[0 0 (\S+) (\S+)\]", page.pdf(prefer_css_page_size=True))
    assert {(round(float(w)), round(float(h))) for w, h in sizes} == {(595, 842)}
    assert 2 <= len(sizes) <= 4


def test_no_two_scenes_share_their_letters():
    scenes = ["rail", "rain", "road_vehicle", "room", "a", "A", "!", "公园", "(silent)"]
    codes = scene_codes(scenes)
    assert len({codes[scene] for scene in scenes}) == len(scenes)
    assert [codes[scene] for scene in scenes[:4]] == ["Ra", "Ri", "Rv", "Ro"]


@pytest.fixture
def model(model):
    """Nothing is unfamiliar to it. The made-up sounds lie near the limit."""
    return model.changed(
        calibration=model.spec.calibration.model_copy(update={"unfamiliar_above": 9})
    )


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "alice")
    card = tmp_path / "alice" / "card"
    for number, site in enumerate([ODD, "north"]):
        (card / site).mkdir(parents=True)
        parts = [synthesise("forest", number, 0, 8), synthesise("rain", number, 0, 12)]
        write_wav(card / site / "20240528_060000.wav", np.concatenate(parts, axis=1), SAMPLE_RATE)
    return card


def report(page, model, card, out, **options):
    survey = soundscene.write_timelines(model, card, out, scene_seconds=5, **options)
    page.goto((out / "index.html").as_uri())
    return survey


def expect_playing(page, after):
    state = "a => a.paused ? -1 : a.currentTime"
    for _ in range(200):
        if (position := page.locator("audio").evaluate(state)) > after + 0.05:
            break
        page.wait_for_timeout(50)
    assert after + 0.05 < position < after + 5


def downloaded(page, button, folder):
    with page.expect_download() as download:
        page.click(button)
    download.value.save_as(path := folder / "Downloads" / download.value.suggested_filename)
    return path


def test_an_hour_and_a_stretch_are_heard_after_a_move(page, model, card, tmp_path):
    (card / "<b>broken.wav").write_text("not audio")
    rain = report(page, model, card, card.parent / "out").timelines[0][-1]
    moved = card.parent.rename(tmp_path / "there")
    page.goto((moved / "out" / "index.html").as_uri())
    expect(page.locator("#notes")).to_contain_text("Skipped: <b>broken.wav is not audio")
    page.locator("#calendar [data-hour]").first.click()
    expect_playing(page, rain.start)
    page.locator(".stretch button").first.click()
    expect_playing(page, 0)
    assert downloaded(page, "#save-figures", tmp_path).read_bytes() == (
        (moved / "out" / "figures.csv").read_bytes()
    )
    page.locator(".stretch a").last.click()
    expect(page.locator("h1")).to_have_text("20240528_060000.wav")
    assert float(page.url.split("#t=")[1]) == rain.start


def test_far_recordings_play_until_the_hidden_folder_is_left_out(page, model, card, tmp_path):
    rain = report(page, model, card, tmp_path / "out").timelines[0][-1]
    page.locator("#calendar [data-hour]").first.click()
    expect_playing(page, rain.start)
    shutil.rmtree(tmp_path / "out" / ".soundscene")
    page.reload()
    page.locator("#calendar [data-hour]").first.click()
    expect(page.locator("#no-sound")).to_contain_text("not with this report")


LISTEN = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (next) {
  window.ear ??= new AnalyserNode(this.context);
  if (next instanceof AudioDestinationNode) connect.call(this, ear);
  return connect.call(this, next);
};
window.heardDb = () => {
  const samples = new Float32Array(ear.fftSize);
  ear.getFloatTimeDomainData(samples);
  return 10 * Math.log10(samples.reduce((sum, x) => sum + x * x, 0) / samples.length);
};
"""


def test_quiet_sound_is_turned_up_once_its_folder_is_chosen(page, model, card, tmp_path):
    quiet = 1e-3 * np.random.default_rng(0).standard_normal((1, 20 * SAMPLE_RATE), np.float32)
    write_wav(card / "north" / "20240528_060000.wav", quiet, SAMPLE_RATE)
    page.add_init_script(LISTEN)
    report(page, model, card, card.parent / "out")
    north(page, "calendar").locator("[data-hour]").click()
    expect(page.locator("#chooser")).to_contain_text("This is quiet")
    page.set_input_files("#folder", card / ODD)
    expect(page.locator("#no-sound")).to_contain_text("not in the folder that you chose")
    with page.expect_file_chooser() as chooser:
        page.click("#choose")
    chooser.value.set_files(card)
    page.wait_for_function("() => Math.abs(heardDb() + 24) < 1")
    expect(page.locator("#chooser")).to_be_hidden()


def test_without_sound_an_hour_is_only_listed(page, model, card, tmp_path):
    report(page, model, card, tmp_path / "out", sound=False)
    page.locator("#calendar [data-hour]").first.click()
    expect(page.locator(".stretch")).to_have_count(2)
    expect(page.locator(".stretch button")).to_have_count(0)
    expect(page.locator("#method")).to_contain_text("links to none")


def test_one_action_saves_all_corrections_and_they_then_count(page, model, card, tmp_path):
    def keep(file, *marks):
        marks = [dict(zip(("start", "end", "label"), mark, strict=True)) for mark in marks]
        entry = f"soundscene:{file_digest(file)}", json.dumps({"cuts": [3], "marks": marks})
        page.evaluate("entry => localStorage.setItem(...entry)", entry)

    def spans(table):
        clips = soundscene.load_dataset([table, card]).clips
        return [(Path(c.path).parent.name, c.start, c.end, c.label) for c in clips]

    out, (first, second) = tmp_path / "out", sorted(card.glob("*/*.wav"))
    report(page, model, card, out)
    page.click("#save-corrections")
    expect(page.locator("#said")).to_contain_text("nothing was saved")
    keep(first, (0, 6, '=new, "café"'), (6, 8, None))
    keep(second, (10, 12, "street"))
    table = downloaded(page, "#save-corrections", tmp_path)
    expect(page.locator("#said")).to_contain_text("3 corrections of 2 recordings")
    with table.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[:1] in ("=", "/")]
    assert spans(table) == [(ODD, 0, 6, '=new, "café"'), ("north", 10, 12, "street")]

    report(page, model, card, out, reviewed=table)
    expect(page.locator("#trust")).to_contain_text("checked 10 s, which is 25%")
    page.evaluate("localStorage.clear()")
    keep(first, (2, 4, "rain"))
    assert [span[1:] for span in spans(downloaded(page, "#save-corrections", tmp_path))] == [
        *((0, 2, '=new, "café"'), (2, 4, "rain"), (4, 6, '=new, "café"'), (10, 12, "street"))
    ]


def test_a_survey_of_which_nothing_could_be_heard(page, model, tmp_path):
    (tmp_path / "a.wav").write_text("not audio")
    report(page, model, tmp_path, tmp_path / "out")
    expect(page.locator("main")).to_contain_text("None of the recordings could be heard.")
