"""How `files.zip`, `results.json` and `manual/` were made. They must never be made again.

PYTHONPATH=RELEASE/src python make_files.py RELEASE   # a checkout of 0.1.0
"""

import csv
import json
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from results import model_results, table_results, write_recordings
from torch import nn

import soundscene

HERE = Path(__file__).parent
MODELS = ("compact", "int8-ensemble")
TABLES = ("walk.csv", "walk.reviewed.csv", "walk.excel.csv")


def tiny(channels, classes):
    layers = nn.Conv2d(channels, 8, (32, 1)), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(8, classes))


def make_models(folder):
    data = folder / "train"
    soundscene.train(data, folder / "compact", epochs=20, threads=1)
    members = [folder / "first", folder / "second"]
    for member, settings in zip(
        members, [{}, {"sample_rate": 22_050, "gain": "peak"}], strict=True
    ):
        settings |= {"network.name": "make_files:tiny", "standardise": True, "bands": 32}
        soundscene.train(data, member, epochs=100, settings=settings, threads=1)
    soundscene.ensemble(members, folder / "pair", fusion="geometric", data=data, threads=1)
    soundscene.export(folder / "pair", folder / "int8-ensemble", int8=True, data=data, threads=1)


def make_tables(folder):
    """The CSV of `timeline` with its last column filled in, and the one that its page saves."""
    for name in ("walk.csv", "walk.html"):
        soundscene.write_timelines(folder / "compact", folder / "walk.wav", folder / name)
    lines = (folder / "walk.csv").read_text().splitlines()
    marks = ["", "yes", "", "yes", "x"]
    (folder / "walk.csv").write_text("".join(map("{}{}\n".format, lines, marks)))

    # As a German spreadsheet would save it again, had the times been in the thousands.
    header, *rows = csv.reader(lines)
    with open(folder / "walk.excel.csv", "w", newline="", encoding="utf-8-sig") as file:
        table = csv.writer(file, delimiter=";")
        table.writerow(header)
        for row, mark in zip(rows, ["WAHR", "FALSCH", "", "WAHR"], strict=True):
            times = ("1." + f"{float(time):06.2f}".replace(".", ",") for time in row[1:3])
            table.writerow([row[0], *times, *row[3:-1], mark])

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((folder / "walk.html").as_uri())
        for key in ("ArrowDown", "Enter", "2"):
            page.keyboard.press(key)
        with page.expect_download() as download:
            page.keyboard.press("Control+s")
        download.value.save_as(folder / "walk.reviewed.csv")


def save_manual(release):
    (HERE / "manual").mkdir()
    for page in [release / "README.md", *release.glob("docs/*.md")]:
        if blocks := re.findall(r"^```.*?^```\n", page.read_text(), re.M | re.S):
            (HERE / "manual" / page.name).write_text("\n".join(blocks))


if __name__ == "__main__":
    folder = Path(tempfile.mkdtemp())
    write_recordings(folder)
    make_models(folder)
    make_tables(folder)
    results = {name: model_results(name, folder) for name in MODELS}
    results |= {name: table_results(name, folder) for name in TABLES}
    (HERE / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    with zipfile.ZipFile(HERE / "files.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (path for name in MODELS for path in sorted((folder / name).iterdir())):
            archive.write(path, path.relative_to(folder))
        for name in TABLES:  # They name the recording by its full path.
            archive.writestr(name, (folder / name).read_bytes().replace(bytes(folder), b"FOLDER"))
    save_manual(Path(sys.argv[1]))
