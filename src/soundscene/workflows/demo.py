"""The whole way from recordings to a timeline, on synthetic scenes, with nothing to download."""

import csv
import logging
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from soundscene.audio import write_wav
from soundscene.evaluation import Evaluation, evaluate
from soundscene.files import PathLike, new_folder, refuse_foreign
from soundscene.model import Model, Prediction
from soundscene.reports.evaluation_page import write_report
from soundscene.timeline import Timeline
from soundscene.training import train
from soundscene.workflows.synthetic import SAMPLE_RATE, SCENES, synthesise, synthesise_walk
from soundscene.workflows.timeline_output import write_timelines

log = logging.getLogger(__name__)

TRAINING_LOCATIONS, TEST_LOCATIONS, TAKES = 12, 4, 2
CLIP_SECONDS = 4
NOTICE = "SYNTHETIC.txt"
OWN_FILES = (
    rf"{NOTICE}|walk\.wav|(walk|report)\.html|\.model\..*|model/(model\.json|1-(compact|statistics)\..*)"
    rf"|scenes/meta\.csv|(scenes/audio|new)/({'|'.join(SCENES)})[-\d]*\.wav"
)
ROUTE = (("forest", 40), ("rain", 25), ("street", 30), ("cafe", 45), ("street", 20), ("train", 40))


@dataclass(frozen=True)
class Demo:
    folder: Path
    model: Model
    evaluation: Evaluation
    predictions: list[Prediction]
    timeline: Timeline
    report: Path
    page: Path


def demo(
    out: PathLike = "soundscene-demo", *, threads: int | None = None, overwrite: bool = False
) -> Demo:
    """Synthesise scenes in `out`, train on them, and try the model on other locations."""
    folder = Path(out)
    refuse_foreign(folder, OWN_FILES if (folder / NOTICE).is_file() else "", "a demo")
    with new_folder(folder, overwrite=overwrite) as draft:
        log.info("Making synthetic scenes in %s: %s.", folder, ", ".join(SCENES))
        (draft / NOTICE).write_text("Every sound in this folder was made by `soundscene demo`.\n")
        _write_dataset(draft / "scenes")
        (draft / "new").mkdir()
        for scene in SCENES:
            samples = synthesise(scene, TRAINING_LOCATIONS + TEST_LOCATIONS, 0, 2 * CLIP_SECONDS)
            write_wav(draft / "new" / f"{scene}.wav", samples, SAMPLE_RATE)
        walk = synthesise_walk(ROUTE, TRAINING_LOCATIONS + TEST_LOCATIONS + 1)
        write_wav(draft / "walk.wav", walk, SAMPLE_RATE)

    model = train(folder / "scenes", folder / "model", system="statistics", threads=threads)
    evaluation = evaluate(model, folder / "scenes")
    predictions = list(model.predict_many(folder / "new" / f"{scene}.wav" for scene in SCENES))
    report, page = folder / "report.html", folder / "walk.html"
    write_report(model, evaluation, report)
    [timeline] = write_timelines(model, folder / "walk.wav", page).timelines
    return Demo(folder, model, evaluation, predictions, timeline, report, page)


def _write_dataset(folder: Path) -> None:
    (folder / "audio").mkdir(parents=True)
    locations = range(TRAINING_LOCATIONS + TEST_LOCATIONS)
    with open(folder / "meta.csv", "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["filename", "scene_label", "identifier", "split"])
        for scene, location, take in product(SCENES, locations, range(TAKES)):
            name = f"audio/{scene}-{location}-{take}.wav"
            write_wav(folder / name, synthesise(scene, location, take, CLIP_SECONDS), SAMPLE_RATE)
            split = "train" if location < TRAINING_LOCATIONS else "test"
            table.writerow([name, scene, f"{scene}-{location}", split])
