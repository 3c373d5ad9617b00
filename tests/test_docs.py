"""The manual's links lead somewhere, and its examples run."""

import os
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

from soundscene.audio import write_wav
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Blocks that install, measure, or need a download, a cluster, a microphone or a person.
NOT_RUN = re.compile(
    r"\b(make|pip|npm|torchrun|SBATCH|fetch|DATA|DEVELOPMENT|listen\("
    r"|soundscene (label|listen(?!.* --input - )))"
)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_papers_page_names_source_files_that_exist():
    files = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / "papers.md").read_text())
    assert len(files) > 10
    assert [file for file in files if not (ROOT / "src" / "soundscene" / file).exists()] == []


@pytest.fixture
def desk(tmp_path, model_folder):
    """A folder with everything that the examples name."""
    for folder, places in (("recordings", range(40, 44)), ("test_set", (50, 51)), ("new", [60])):
        for scene, place in product(("forest", "rain", "street"), places):
            (tmp_path / folder / scene).mkdir(parents=True, exist_ok=True)
            samples = synthesise(scene, place, 0, 1)
            write_wav(tmp_path / folder / scene / f"{place}.wav", samples, SAMPLE_RATE)
    (tmp_path / "from-the-device").mkdir()
    for scene in ("forest", "rain", "street"):
        samples = synthesise(scene, 80, 0, 12)
        write_wav(tmp_path / "from-the-device" / f"{scene}.wav", samples, SAMPLE_RATE)
    shutil.copytree(tmp_path / "new", tmp_path / "sd-card")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=lambda *_: ["browser"])
    for name in ("walk.wav", "walk.m4a"):
        write_wav(tmp_path / name, synthesise("rain", 70, 0, 6), SAMPLE_RATE)
    for name in ("review.csv", "walk.reviewed.csv"):
        (tmp_path / name).write_text("file,start,end,label,reviewed\nwalk.wav,0,3,rain,yes\n")
    (tmp_path / "merge.csv").write_text("old,new\nforest,nature\nrain,nature\n")
    return tmp_path


def runnable(page):
    return [
        (language, title, code)
        for language, title, code in FENCE.findall(page.read_text())
        if title or (language in ("sh", "python") and not NOT_RUN.search(code))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_examples(page, desk, model_folder):
    if page.name != "README.md":  # which makes its own
        shutil.copytree(model_folder, desk / "model")
    run_examples(runnable(page), desk)


def run_examples(examples, desk):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, title, code in examples:
        if title:
            (desk / title).write_text(code)
            is_system = language == "toml" and "\nfor = " not in code  # else scenes and their tags
            code = f"soundscene systems {title}" if is_system else ""
        command = [sys.executable, "-c"] if language == "python" else ["bash", "-euc"]
        environment = {**os.environ, "PATH": path}
        result = subprocess.run(
            [*command, code], cwd=desk, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, code + result.stderr
