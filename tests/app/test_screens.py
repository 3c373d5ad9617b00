"""The app in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import soundscene
from soundscene.audio import file_digest

SCRIPT = "</script><img src=x onerror=alert(1)>"


def heard(page):
    """Wait until the question has been shown and has played for a moment."""
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.evaluate(
        "document.getElementById('audio').paused && document.getElementById('play').click()"
    )
    page.wait_for_function("() => document.getElementById('audio').currentTime > 0.4")
    return page.locator("#file").text_content(), page.locator("#when").text_content()


def truth(page):
    name, when = heard(page)
    return (
        ["forest", "street", "rain"][int(when[2]) // 2]
        if name == "walk.wav"
        else name.split("-")[0]
    )


def expect_answers(page, count):
    expect(page.locator("#answers")).to_have_text(re.compile(f"^{count} answer"))


@pytest.fixture
def begun(card):
    with soundscene.open_project(card.parent / "project") as project:
        for scene in "forest", "rain", "street":
            project.label_all([(card / f"{scene}-{n}.wav", 0, 4) for n in (0, 1)], scene)


def test_from_recordings_to_a_model_by_keyboard(page, start, card, tmp_path):
    app = start(card, out=tmp_path / "new")
    page.goto(app.address)
    expect(page.locator("#amount")).to_have_text("19 recordings, 2 minutes", timeout=60_000)
    expect(page.locator("#save-model")).to_be_disabled()
    for count in range(1, 8):
        scene, known = truth(page), page.locator("#labels .name").all_text_contents()
        assert page.locator("#picture").evaluate("image => image.naturalHeight") == 96
        expect(page.locator("#tags .chip")).to_have_count(5)
        page.keyboard.type(str(known.index(scene) + 1) if scene in known else f"l{scene}\n")
        expect_answers(page, count)
    expect(page.locator("#scenes .name")).to_have_text(["forest", "rain", "street"])
    page.locator("#save-model").press("Enter")
    expect(page.locator("#done")).to_contain_text("Saved a model of 3 scenes", timeout=60_000)
    assert soundscene.load(tmp_path / "new" / "model").predict(card / "rain-5.wav").label == "rain"


@pytest.mark.slow
def test_no_double_click_or_quick_key_answers_the_next_question(page, start, begun):
    app = start()
    page.goto(app.address)
    asked = heard(page)
    page.locator("#labels button").first.dblclick(delay=150)
    expect_answers(page, 7)
    second = heard(page)
    page.evaluate(
        """() => new MutationObserver(() => setTimeout(() => document.body.dispatchEvent(
            new KeyboardEvent('keydown', {key: '1', bubbles: true})), 50)
        ).observe(document.getElementById('file'), {childList: true})"""
    )
    page.keyboard.press("x")
    expect(page.locator("#done")).to_contain_text("too quick")
    assert [row["status"] for row in app.rows()[6:]] == ["ok", "unsure"]

    page.reload()
    heard(page)
    for question in second, asked:
        page.keyboard.press("Control+z")
        expect(page.locator("#when")).to_have_text(question[1])
        assert heard(page) == question
    assert len(app.rows()) == 6


@pytest.mark.slow
def test_search_tick_and_answer_with_the_mouse(page, start, begun):
    app = start()
    page.goto(app.address)
    scene = truth(page)
    page.click("#similar")
    expect(page.locator(".tile")).to_have_count(12)
    assert truth(page) == scene
    for at in 0, 2:
        page.locator(".tile input").nth(at).check()
    expect(page.locator("#ask")).to_have_text("What are the 2 ticked stretches?")
    page.fill("#new-label", SCRIPT)
    page.click("#new button")
    expect(page.locator(".tile")).to_have_count(10)
    assert [row["label"] for row in app.rows()[6:]] == [SCRIPT] * 2
    heard(page)
    page.click("#skip")
    expect(page.locator(".tile")).to_have_count(9)
    page.keyboard.press("Escape")
    expect(page.locator("#found")).to_be_hidden()
    heard(page)
    page.click("#unlike")
    expect(page.locator("#found-title")).to_have_text("Unlike anything labelled")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tile button").nth(1)).to_have_attribute("aria-current", "true")


def test_scenes_are_renamed_merged_and_removed(page, start, begun):
    app, names = start(), page.locator("#scenes .name")
    page.goto(app.address)
    page.get_by_label("Rename, merge or remove forest").click()
    page.keyboard.type("wood\n")
    expect(names).to_have_text(["rain", "street", "wood"])
    page.get_by_label("Rename, merge or remove rain").click()
    page.keyboard.type("wood")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(names).to_have_text(["street", "wood"])
    page.get_by_label("Rename, merge or remove street").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#labels .name")).to_have_text(["wood"])
    assert [row["label"] for row in app.rows()] == ["wood"] * 4
    for expected in ["street", "wood"], ["rain", "street", "wood"], ["forest", "rain", "street"]:
        page.click("#undo")
        expect(names).to_have_text(expected)


@pytest.mark.slow
def test_a_spot_check_is_blind_and_reaches_the_report(page, start, begun):
    page.goto(start().address)
    heard(page)
    page.keyboard.press("c")
    expect(page.locator("#ask")).to_contain_text("Spot check")
    for count, lie in enumerate([False, False, True], 7):
        scene = truth(page)
        expect(page.locator("#labels button")).to_have_text(["forest1", "rain2", "street3"])
        page.keyboard.type("lpond\n" if lie else str(["forest", "rain", "street"].index(scene) + 1))
        expect_answers(page, count)
    expect(page.locator("#accuracy")).to_have_text("67%")
    expect(page.locator("#interval")).to_contain_text("21% to 94%")
    page.get_by_role("link", name="Report").click()
    expect(page.locator("main")).to_contain_text("2 of 3")


def test_a_timeline_is_heard_and_corrected_beside_a_second_tab(page, start, begun):
    app = start()
    page.goto(app.address)
    heard(page)
    other = page.context.new_page()
    other.goto(app.address)
    other.get_by_role("link", name="Recordings").click()
    other.fill("#filter", "walk")
    other.get_by_role("link", name="walk.wav").click()
    expect(other.locator("#totals .name")).to_contain_text(["rain"])
    view = other.locator("#view")
    view.click(position={"x": 0.9 * view.bounding_box()["width"], "y": 100})
    other.wait_for_function("() => document.getElementById('audio').currentTime > 54.2")
    expect(other.locator("#tags .chip")).to_have_count(4)

    page.keyboard.type("lfirst tab\n")
    expect_answers(page, 7)
    other.keyboard.press("s")
    expect(other.locator("#done")).to_contain_text("Split")
    other.keyboard.type("lhail\n")
    expect(other.locator("#done")).to_contain_text("is now hail")
    first, hail = app.rows()[6:]
    assert (first["label"], hail["label"], hail["end"]) == ("first tab", "hail", "60.000")
    assert float(hail["start"]) == pytest.approx(54, abs=0.2)
    other.keyboard.press("z")
    expect(other.locator("#done")).to_have_text("Undone.")
    assert app.rows()[6:] == [first]


@pytest.mark.slow
def test_a_kill_loses_no_answer_and_is_not_hidden(page, start):
    app = start()
    page.goto(app.address)
    heard(page)
    page.keyboard.type("lfirst\n")
    expect_answers(page, 1)
    heard(page)
    app.process.kill()
    app.process.wait()
    page.keyboard.type("lsecond\n")
    expect(page.locator("#done")).to_contain_text("Not saved")
    expect(page.locator("#new-label")).to_have_value("second")

    again = start()
    assert page.goto(f"{again.root}/?token={app.token}").status == 403
    page.goto(again.address)
    expect(page.locator("#scenes .name")).to_have_text(["first"])


def test_first_guesses_and_narrow_screens(page, start, model_folder):
    page.set_viewport_size({"width": 360, "height": 700})
    app = start("--model", model_folder)
    page.goto(app.address)
    scene = truth(page)
    page.keyboard.press("Enter")
    expect_answers(page, 1)
    assert app.rows()[0]["label"] == scene
    for link, shown in (
        ("Label", "#file"),
        ("Report", ".notice"),
        ("Recordings", "#filter"),
        ("walk.wav", "#chosen"),
    ):
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator(shown).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".facts")).to_contain_text("first guesses of")


@pytest.mark.slow
def test_a_chosen_question_that_is_undone_does_not_join_the_spot_check(page, start, begun):
    app = start()
    page.goto(app.address)
    for count, title in (7, "What is"), (8, "Spot check"):
        asked = heard(page)
        page.keyboard.press("1")
        expect_answers(page, count)
        heard(page)
        page.keyboard.press("c")
        expect(page.locator("#ask")).not_to_contain_text(title)
        heard(page)
        page.keyboard.press("z")
        expect_answers(page, count - 1)
        assert heard(page) == asked
        expect(page.locator("#ask")).to_contain_text(title)
        page.keyboard.press("1")
        expect_answers(page, count)
        heard(page)
        page.keyboard.press("c")
        expect(page.locator("#ask")).not_to_contain_text(title)
    assert [bool(row["spot_check"]) for row in app.rows()[6:]] == [False, True]


def open_walk(page, app, card, seconds):
    page.goto(
        f"{app.root}/recording/{file_digest(card / 'walk.wav')}?token={app.token}#t={seconds}"
    )
    expect(page.locator("#position")).not_to_contain_text("0:00 /")
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def test_a_timeline_wipes_no_label_that_was_given_elsewhere(page, start, begun, card):
    app = start()
    open_walk(page, app, card, 52)
    with soundscene.open_project(card.parent / "project") as elsewhere:
        elsewhere.label(card / "walk.wav", 55, 60, "hail")
        page.keyboard.press("s")
        expect(page.locator("#done")).to_contain_text("changed elsewhere")
        expect(page.locator("#list")).to_contain_text("hail")
        page.locator("#list > *", has_text="hail").click()
        page.keyboard.type("lsleet\n")
        expect(page.locator("#done")).to_contain_text("is now sleet")
        elsewhere.label(card / "walk.wav", 57, 60, "snow")
        page.keyboard.press("z")
        expect(page.locator("#done")).to_contain_text("changed elsewhere")
    assert [row["label"] for row in app.rows()[6:]] == ["sleet", "snow"]


def test_a_timelines_undo_brings_back_verdicts_and_skips(page, start, begun, card):
    with soundscene.open_project(card.parent / "project") as project:
        project.label(card / "walk.wav", 0, 10, "rain", spot_check=True)
        project.skip(card / "walk.wav", 50, 60)
    before = (app := start()).rows()
    for seconds, keys, said in (5, "x", "Back to what"), (52, "lhail\n", "is now hail"):
        open_walk(page, app, card, seconds)
        page.keyboard.type(keys)
        expect(page.locator("#done")).to_contain_text(said)
        page.keyboard.press("z")
        expect(page.locator("#done")).to_have_text("Undone.")
        page.goto("about:blank")
    assert app.rows() == before


def test_the_report_has_tags_and_plays_each_stretch_at_its_own_volume(page, start, begun, card):
    with soundscene.open_project(card.parent / "project") as project:
        project.label(card / "walk.wav", 45, 50, "hail")
        tag, *_ = project.question_at(card / "rain-0.wav", 0, 4).tags
    page.goto((app := start()).address.replace("/?", "/report?"))
    page.locator("#scenes").get_by_role("button", name="rain").click()
    expect(page.locator(".stretch .besides").first).to_contain_text(tag)
    page.locator("#scenes").get_by_role("button", name="hail").click()
    page.locator(".stretch", has_text="checked").locator("button").click()
    page.wait_for_function("() => document.getElementById('audio').currentTime > 0.1")
    assert page.evaluate("audio.duration") == 5
    assert page.evaluate("audio.src").endswith(f"{app.token}&start=45&end=50")
