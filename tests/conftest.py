import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and tables, which cannot ship with the project."""
    folder = os.environ.get("SOUNDSCENE_TEST_DATA")
    if not folder:
        pytest.skip("SOUNDSCENE_TEST_DATA does not name the folder of real recordings")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """`made_once(name, make)` calls `make(path)` in only one of the test processes."""
    base = tmp_path_factory.getbasetemp()
    root = (base if worker_id == "master" else base.parent) / "made-once"
    root.mkdir(exist_ok=True)

    def get(name, make):
        path, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                make(path)
                done.touch()
        return path

    return get


@pytest.fixture(scope="session", autouse=True)
def _own_cache(made_once):
    os.environ["SOUNDSCENE_CACHE"] = str(made_once("cache", Path.mkdir))


@pytest.fixture(scope="session", autouse=True)
def encoders(made_once):
    """A folder in which `mn04` has random weights, so that no test downloads it."""

    def make(folder):
        from mobilenet import save_random_mobilenet

        from soundscene.model.model import EVERYDAY

        folder.mkdir()
        save_random_mobilenet(folder / "mn04_as_mAP_432.pt", width=0.4)
        # The tags that `everyday` names, in no order that means anything, and made-up others.
        rules = tomllib.loads(EVERYDAY.read_text())
        names = sorted({tag for sides in rules.values() for tags in sides.values() for tag in tags})
        names += [f"Sound {number}" for number in range(len(names), 527)]
        rows = (f'{number},/m/{number},"{name}"\n' for number, name in enumerate(names))
        (folder / "class_labels_indices.csv").write_text("index,mid,display_name\n" + "".join(rows))

    os.environ["SOUNDSCENE_ENCODERS"] = str(folder := made_once("encoders", make))
    return folder


@pytest.fixture
def real_encoder(real_data, monkeypatch):
    monkeypatch.setenv("SOUNDSCENE_ENCODERS", str(real_data / "encoder"))


@pytest.fixture(scope="session")
def scenes(made_once):
    """Synthetic forest, rain and street in 2 s stereo clips, two to a location. Do not change it.

    Locations 0 to 5 of each scene are the training split, and 6 and 7 the test split.
    """
    from soundscene.audio import write_wav
    from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

    def make(folder):
        (folder / "audio").mkdir(parents=True)
        rows = ["filename,scene_label,identifier,device,split"]
        for scene in ("forest", "rain", "street"):
            for location in range(8):
                for take in range(2):
                    name = f"audio/{scene}-{location}-{take}.wav"
                    write_wav(folder / name, synthesise(scene, location, take, 2), SAMPLE_RATE)
                    device, split = "ab"[location == 7], "train" if location < 6 else "test"
                    rows.append(f"{name},{scene},{scene}-{location},{device},{split}")
        (folder / "meta.csv").write_text("\n".join(rows) + "\n")

    return made_once("scenes", make)


@pytest.fixture(scope="session")
def model_folder(made_once, scenes):
    """`compact`, trained on `scenes`. Do not change it."""
    import soundscene

    return made_once("model", lambda out: soundscene.train(scenes, out, epochs=25, threads=1))


@pytest.fixture(scope="session")
def model(model_folder):
    import soundscene

    return soundscene.load(model_folder, threads=1)


@pytest.fixture(scope="session")
def pretrained(made_once, scenes):
    """The default system, trained on `scenes`. Do not change it."""
    import soundscene

    folder = made_once("pretrained", lambda out: soundscene.train(scenes, out, threads=1))
    return soundscene.load(folder, threads=1)


@pytest.fixture(scope="session")
def cli():
    """`cli("predict", ...)` runs the command in its own process, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "soundscene", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 600, **options}
        result = subprocess.run(command, **options)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in str(result.stderr)
        return result

    return run


@pytest.fixture
def card(made_once, tmp_path):
    """A folder of unlabelled recordings, beside a `project` of them that has no answer yet.

    Each is named after its scene, but for `walk.wav`: 20 s each of forest, street and rain.
    """
    import soundscene
    from soundscene.audio import write_wav
    from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise, synthesise_walk

    def make(folder):
        (folder / "card").mkdir(parents=True)
        for scene in ("forest", "rain", "street"):
            for place in range(6):
                samples = synthesise(scene, 80 + place, 0, 4)[:1]
                write_wav(folder / "card" / f"{scene}-{place}.wav", samples, SAMPLE_RATE)
        walk = synthesise_walk([("forest", 20), ("street", 20), ("rain", 20)], 0)
        write_wav(folder / "card" / "walk.wav", walk[:1], SAMPLE_RATE)
        soundscene.open_project(folder / "project", folder / "card", threads=1).close()

    return shutil.copytree(made_once("card", make), tmp_path / "work") / "card"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails the test on any script error, dialog or use of the network."""
    faults, own = [], ("file", "data", "blob", "http://127.0.0.1:")
    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r))
        yield page
        assert page.title() != "ran"
    assert faults == []
