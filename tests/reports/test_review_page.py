"""A recording's page in Chromium, opened from disk."""

import csv
import json
import shutil
import struct

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import soundscene
from soundscene.audio import file_digest, write_wav
from soundscene.model import WindowScores
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise_walk
from soundscene.workflows.timeline_output import write_timelines

SCRIPT = "</script><script>document.title='ran'</script>"
NAMES = (SCRIPT, "=1+1", "cafe/restaurant")
ODD_FILE = "=1+1 <img src=x onerror=alert(1)> #é%20.wav"


@pytest.fixture(scope="module")
def samples():
    """The first five seconds are 12 dB down."""
    walk = synthesise_walk([("forest", 10), ("street", 10), ("rain", 10)], 0)
    walk[:, : 5 * SAMPLE_RATE] /= 4
    return walk


@pytest.fixture
def walk(tmp_path, samples):
    (tmp_path / "card").mkdir()
    write_wav(tmp_path / "card" / ODD_FILE, samples, SAMPLE_RATE)
    return tmp_path / "card" / ODD_FILE


@pytest.fixture
def timeline(page, model, walk):
    timeline = show(page, model, walk)
    assert [segment.label for segment in timeline] == ["forest", "street", "rain"]
    return timeline


def show(page, model, audio, **options):
    out = audio.with_name("walk.html")
    [timeline] = write_timelines(model, audio, out, overwrite=True, **options).timelines
    page.goto(out.as_uri())
    return timeline


def at(page, seconds, y=100):
    box = page.locator("#view").bounding_box()
    return box["x"] + seconds / 30 * box["width"], box["y"] + y


def click_at(page, seconds):
    page.mouse.click(*at(page, seconds))


def plays_past(page, seconds):
    page.wait_for_function(
        "t => { const now = audio.currentTime; return t < now && now < t + 5 }", arg=seconds
    )


def listen(page):
    """To the chosen segment, for long enough to confirm it."""
    page.evaluate("audio.paused && play.click()")
    plays_past(page, page.evaluate("audio.currentTime") + 0.6)


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / "downloads" / "reviewed.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return path, list(csv.DictReader(file))


def rows_shown(page):
    """In order of time: each segment's times, label and whether it is reviewed."""
    rows = page.locator("#list > *").evaluate_all(
        """rows => rows.map(row => [
            ...[".figure", ".name"].map(part => row.querySelector(part).textContent),
            row.className === "reviewed",
        ])"""
    )
    return sorted(map(tuple, rows))


def reviewed(page):
    return [label for _, label, is_reviewed in rows_shown(page) if is_reviewed]


def test_play_relabel_reload_save_and_train(page, timeline, walk, scenes, tmp_path):
    expect(page.locator(".facts")).to_contain_text("holds the recording's sound")
    walk.rename(away := tmp_path / "away")
    page.reload()
    click_at(page, 15)
    plays_past(page, 15.05)
    away.rename(walk)
    expect(page.locator("#chosen")).to_contain_text("street")
    page.keyboard.type("l=new, café\n")
    click_at(page, 3)
    page.locator("#labels button", has_text="rain").click()

    page.reload()
    expect(page.locator("#progress")).to_have_text("2 of 3 reviewed")
    expect(page.locator("#totals .name")).to_have_text(["rain", "=new, café"])
    path, rows = saved(page, tmp_path)
    assert [(row["label"], row["reviewed"]) for row in rows] == [
        *(("rain", "yes"), ("'=new, café", "yes"), ("rain", ""))
    ]
    assert str(tmp_path) not in path.read_text() + walk.with_name("walk.html").read_text()
    moved = walk.parent.rename(tmp_path / "moved")
    clips = [(c.path, c.start, c.end) for c in soundscene.load_dataset([path, moved]).clips]
    assert clips == [(str(moved / walk.name), s.start, s.end) for s in timeline[:2]]
    again = soundscene.train([scenes, path, moved], tmp_path / "again", epochs=1, threads=1)
    assert again.classes == ["=new, café", "forest", "rain", "street"]


def test_the_keyboard_reviews_the_least_certain_first(page, timeline):
    least, middle, most = sorted(timeline, key=lambda s: (s.status == "ok", s.confidence))
    expect(page.locator("#list .name")).to_have_text([least.label, middle.label, most.label])
    page.locator("#list").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#done")).to_contain_text("Listen to")
    listen(page)
    page.keyboard.press("Enter")
    expect(page.locator("#chosen .name")).to_have_text(middle.label)
    assert reviewed(page) == [least.label]
    second_choice = page.locator("#labels .name").nth(1).text_content()
    page.keyboard.press("2")
    page.keyboard.press("Enter")
    expect(page.locator("#chosen .name")).to_have_text(most.label)
    assert sorted(reviewed(page)) == sorted([least.label, second_choice])

    page.keyboard.press("Control+z")
    expect(page.locator("#chosen .name")).to_have_text(middle.label)
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    for key in ".", ".", "Shift+ArrowRight", ",":
        page.keyboard.press(key)
    assert page.evaluate("audio.currentTime") == pytest.approx(middle.start + 2, abs=0.01)
    page.keyboard.press("z")
    expect(page.locator("#chosen .name")).to_have_text(least.label)
    assert reviewed(page) == []


@pytest.mark.parametrize(
    ("clicks", "label"),
    [
        (lambda p: (p.click("#labels :text('rain')"), p.click("#confirm")), "rain"),
        (lambda p: p.dblclick("#labels :text('rain')"), "rain"),
        (lambda p: p.dblclick("#confirm"), "street"),
        (lambda p: [p.keyboard.press("Enter") for _ in range(3)], "street"),
        (lambda p: (p.fill("#new-label", "pond"), p.click("#confirm")), "pond"),
    ],
)
def test_only_the_segment_that_was_heard_is_reviewed(page, timeline, clicks, label):
    click_at(page, 12)
    listen(page)
    clicks(page)
    assert [(name, is_reviewed) for _, name, is_reviewed in rows_shown(page)] == [
        *(("forest", False), (label, True), ("rain", False))
    ]


def test_the_selection_follows_the_sound(page, timeline):
    click_at(page, timeline[1].start - 0.5)
    expect(page.locator("#chosen .name")).to_have_text("street")
    page.keyboard.type("lpond\n")
    assert [name for _, name, _ in rows_shown(page)] == ["forest", "pond", "rain"]


def test_a_split_is_where_the_click_was_and_has_its_own_levels(page, timeline, samples, tmp_path):
    click_at(page, 0.5)
    page.keyboard.press("s")
    expect(page.locator("#done")).to_contain_text("1 s or more inside")
    click_at(page, 5)
    plays_past(page, 6)
    page.keyboard.type("slpond\n")
    quiet, pond, *_ = saved(page, tmp_path)[1]
    assert (quiet["end"], pond["start"], pond["label"]) == ("5.000", "5.000", "pond")
    for row in quiet, pond:
        part = samples[
            :, round(float(row["start"]) * SAMPLE_RATE) : round(float(row["end"]) * SAMPLE_RATE)
        ]
        assert float(row["level_db"]) == pytest.approx(
            10 * np.log10(part.var(axis=1).mean()), abs=0.2
        )
    assert float(pond["laeq_db"]) - float(quiet["laeq_db"]) == pytest.approx(12, abs=4)


def test_boundaries_are_moved_and_removed_even_after_a_reload(page, timeline):
    page.mouse.move(*at(page, timeline[1].start, y=10))
    page.mouse.down()
    page.mouse.move(*at(page, 18, y=10), steps=4)
    page.mouse.up()
    click_at(page, 25)
    page.keyboard.press("m")
    click_at(page, 4)
    page.click("#split")
    page.reload()
    assert rows_shown(page) == [
        *(("0:00–0:04", "forest", False), ("0:04–0:18", "forest", False)),
        *(("0:18–0:25", "street", False), ("0:25–0:30", "rain", False)),
    ]
    click_at(page, 1)
    page.keyboard.press("j")
    click_at(page, 19)
    page.keyboard.type("lpond\nj")
    page.reload()
    assert rows_shown(page) == [("0:00–0:18", "forest", False), ("0:18–0:30", "pond", True)]


def test_corrections_outlast_a_new_page_with_other_segments(page, timeline, model, walk):
    click_at(page, 3)
    page.keyboard.type("slpond\n")
    before = rows_shown(page)
    assert len(show(page, model, walk, scene_seconds=1e60)) == 1
    assert [row[0] for row in rows_shown(page)] == [
        before[0][0],
        before[1][0],
        before[2][0][:5] + "0:30",
    ]
    assert reviewed(page) == ["pond"]


def test_corrections_that_the_first_release_kept_still_show(page, timeline, walk):
    kept = {"cuts": [4, 25], "marks": [{"start": 25, "end": 30, "label": "hail"}]}
    page.evaluate(
        "([key, kept]) => localStorage.setItem(key, kept)",
        [f"soundscene:{file_digest(walk)}", json.dumps(kept)],
    )
    page.reload()
    assert [row[1:] for row in rows_shown(page)] == [
        *(("forest", False), ("forest", False), ("street", False), ("rain", False), ("hail", True))
    ]


def test_saved_corrections_load_in_another_browser(page, timeline, tmp_path):
    expect(page.locator("#save")).to_be_disabled()
    page.keyboard.press("Control+s")
    expect(page.locator("#done")).to_contain_text("nothing to save")
    click_at(page, 14)
    page.keyboard.type('sl="a"; b\n')
    before, (path, _) = rows_shown(page), saved(page, tmp_path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [[cell.replace(".0", ",0") for cell in row] for row in csv.reader(file)]
    with (edited := tmp_path / "spreadsheet.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    for table in path, edited:
        page.evaluate("localStorage.clear()")
        page.reload()
        page.set_input_files("#table-file", table)
        expect(page.locator("#done")).to_contain_text("Loaded 1 correction")
        assert rows_shown(page) == before
    edited.write_text(path.read_text().replace(rows[1][-1], "0" * 32))
    page.set_input_files("#table-file", edited)
    expect(page.locator("#done")).to_contain_text("no row for this recording")


def test_a_page_saves_what_the_csv_format_writes(page, model, walk, tmp_path):
    odd, options = (
        model.changed(classes=NAMES),
        {"start": "2024-12-31T23:59:50", "timezone": "Asia/Kathmandu"},
    )
    show(page, odd, walk, **options)
    expect(page.locator("h1")).to_have_text(ODD_FILE)
    assert set(page.locator("#list .name").all_text_contents()) == set(NAMES)
    page.keyboard.press("1")
    write_timelines(odd, walk, table := walk.with_name("walk.csv"), **options)
    with table.open(encoding="utf-8", newline="") as file:
        expected = list(csv.DictReader(file))
    for row, other in zip(saved(page, tmp_path)[1], expected, strict=True):
        for level in "level_db", "laeq_db":
            assert float(row.pop(level)) == pytest.approx(float(other.pop(level)), abs=0.11)
        assert row | {"reviewed": "", "status": ""} == other | {"status": ""}


def test_a_missing_file_is_told_from_one_that_cannot_be_played(
    page, model, samples, walk, tmp_path
):
    soundfile.write(walk.with_name("walk.aiff"), samples.T, SAMPLE_RATE)
    shutil.copy(walk, gone := walk.with_name("gone.wav"))
    write_timelines(model, walk.parent, f"{tmp_path}/out/")
    gone.unlink()
    for name, text in ("gone", "gone.wav was not found"), ("walk", "cannot play walk.aiff"):
        page.goto((tmp_path / "out" / f"{name}.html").as_uri())
        expect(page.locator("#no-sound")).to_contain_text(text)
        expect(page.locator("#no-sound")).to_be_visible()
    page.set_input_files("#choose", walk)
    expect(page.locator("#no-sound")).to_be_hidden()
    click_at(page, 15)
    plays_past(page, 15.05)


def test_a_page_without_sound_says_so_and_can_still_be_reviewed(page, model, walk):
    show(page, model, walk, sound=False)
    assert "data:audio" not in page.content()
    expect(page.locator("#no-sound")).to_contain_text("holds no sound")
    page.wait_for_timeout(500)
    page.keyboard.press("Enter")
    assert len(reviewed(page)) == 1


def test_tags_volume_and_the_status_line(page, pretrained, walk):
    page.set_viewport_size({"width": 1280, "height": 800})
    timeline = show(page, pretrained, walk, tags=2)
    click_at(page, 0.2)
    expect(page.locator("#tags .chip")).to_contain_text(list(timeline[0].tags))
    page.locator("#volume").fill("0.5")
    page.reload()
    assert page.evaluate("audio.volume") == 0.25
    page.keyboard.press("1")
    expect(page.locator("#done")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_ten_hours_make_a_small_page_that_plays_their_end(
    page, model, samples, tmp_path, monkeypatch
):
    def score_only_sound(window, overlap, threads, score=model.score_window):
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
    page.locator("#list > *", has_text="rain").click()
    plays_past(page, timeline[-1].start + 0.05)
