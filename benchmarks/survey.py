"""The report of a made-up survey, and how fast it opens: python benchmarks/survey.py

Two sites record one minute in ten. No audio is made: the timelines are drawn at random. The time is
from navigation to the second frame after the load event, in Debian's Chromium, opened from disk.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from soundscene.reports.survey_page import survey_page
from soundscene.timeline import Segment, Survey, Timeline

SCENES_DB = {"street": -38, "nature": -55, "rain": -45, "crowd": -42, "rail": -30, "water": -48}
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def made_up_survey(files: int, minutes_apart: int) -> Survey:
    rng, survey = np.random.default_rng(0), Survey()
    for number in range(files):
        site = ("north", "south")[number % 2]
        start = datetime(2024, 5, 1) + timedelta(minutes=minutes_apart * (number // 2))
        edges = [0, *sorted(rng.choice(range(5, 60, 5), 2, replace=False).tolist()), 60]
        segments, levels = [], rng.normal(0, 3, 480).astype(np.float32)
        for (first, last), scene in zip(
            pairwise(edges), rng.permutation([*SCENES_DB]), strict=False
        ):
            levels[8 * first : 8 * last] += SCENES_DB[scene]
            segments.append(Segment(first, last, str(scene), 0.8, "ok", -40.0))
        file, digest = f"survey/{site}/{start:%Y%m%d_%H%M%S}.wav", rng.bytes(16).hex()
        timeline = Timeline(
            file, (*segments,), 48_000, start, levels=levels, site=site, digest=digest
        )
        survey.add(timeline)
    return survey


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--minutes-apart", type=int, default=10)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    survey = made_up_survey(arguments.files, arguments.minutes_apart)
    urls = {timeline.file: f"../{timeline.file}" for timeline in survey.timelines}
    began = time.process_time()
    html = survey_page(survey, model="made up", classes=[*SCENES_DB], pages=urls, sounds=urls)
    print(f"Made in {time.process_time() - began:.1f} s of CPU; {len(html.encode()) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (path := Path(folder, "index.html")).write_text(html, encoding="utf-8")
        browser, seconds = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for _ in range(arguments.runs):
            with browser.new_context() as context:
                page, began = context.new_page(), time.perf_counter()
                page.goto(path.as_uri())
                page.evaluate(DRAWN)
                seconds.append(time.perf_counter() - began)
    print(f"Opens in {statistics.median(seconds):.2f} s; slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
