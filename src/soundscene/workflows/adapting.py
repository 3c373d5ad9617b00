"""Fit a model to one device's microphone, from a few minutes of its audio."""

import logging
from collections.abc import Sequence

import numpy as np

from soundscene.cache import Cache
from soundscene.datasets import Data, Relabel, load_dataset, spelled_like, training_clips
from soundscene.errors import DatasetError, ModelError, UsageError
from soundscene.evaluation.tuning import inputs_of, run_examples
from soundscene.examples import Example, evenly, prepare, unlabelled_clips
from soundscene.features import Samples
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, check_destination, load
from soundscene.model.adaptation import matching_gains_db, variety, with_equalisers, with_offsets
from soundscene.model.fusion import fuse
from soundscene.model.provenance import ClipSet, Provenance
from soundscene.model.spectra import Spectra

log = logging.getLogger(__name__)

FEWEST_SECONDS = 30
FEWEST_SCENES = 3
MOST_SHARE_OF_FEWER_SCENES = 0.8
LEAST_VARIETY = 0.8  # of that between the classes in training
# Through a strange microphone the model's guesses lean one way, and the filter would follow them.
TRUST_IN_GUESSES = 0.5
WINDOWS_SCORED, WINDOWS_FOR_OFFSETS = 600, 60


def adapt(
    model: ModelLike,
    audio: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    labelled: Data | None = None,
    data: Data | None = None,
    relabel: Relabel | None = None,
    skip_unreadable: bool = False,
    threads: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Write a model for the device that recorded `audio`: files, or folders of them.

    `labelled` is a dataset of the same device's recordings, which may be some of `audio`. `data`
    is what the model was trained on, and is needed only if the model has no record of its spectra.
    Raises `DatasetError`, and writes nothing, if the audio is too short or holds too few scenes.
    """
    check_destination(out, overwrite=overwrite)
    model = load(model, threads=threads)
    model = with_equalisers(model, [None] * len(model.files))
    with Cache().trimmed_after():
        references, used = _references(model, data, relabel)
        examples = _examples(model, audio, labelled, relabel, skip_unreadable)
        scored = evenly(examples, WINDOWS_SCORED)
        device_db = np.array([example.spectrum_db for example in scored])
        shares = _shares_of_scenes(model, scored, device_db, references)
        gains_db = [matching_gains_db(device_db, each, shares) for each in references]
        adapted = _with_gains(model, gains_db, examples)
    seconds = round(sum(example.end - example.start for example in examples), 1)
    # What held-out clips showed was shown for the microphone of training.
    evidence, calibration = {"clips": 0, "accuracy": None, "log_loss": None}, model.spec.calibration
    adapted = adapted.changed(
        members=tuple(
            m.model_copy(update={"adapted_seconds": seconds}) for m in adapted.spec.members
        ),
        calibration=calibration and calibration.model_copy(update=evidence),
    )
    record = Provenance(adapted=ClipSet.of([*examples, *used]))
    adapted = adapted.with_provenances([each | record for each in adapted.provenances])
    return adapted.save(out, overwrite=overwrite)


def _references(
    model: Model, data: Data | None, relabel: Relabel | None
) -> tuple[list[np.ndarray], list[Example]]:
    """Each member's (classes, bands), and any examples that they had to be made from."""
    stored = [Spectra.stored_in(model, member) for member in range(len(model.files))]
    if all(stored):
        if data is not None:
            log.info("The model has the spectra of its training data, so --data is not used.")
        return [each.levels_db(model.classes) for each in stored if each], []
    if data is None:
        raise ModelError(
            f"{model.spec.system} has no record of how its training audio sounded, which `adapt` "
            "matches the device to. Give that audio, or labelled recordings that the model is "
            "right on, with --data."
        )
    manifest = spelled_like(load_dataset(data, relabel=relabel), model.classes)
    side = [clip for clip in training_clips(manifest) if clip.label in model.classes]
    # A fold that was held out must stay fit to evaluate on.
    unseen = set(model.provenance.in_any_way.unseen(side))
    clips = [clip for clip in side if clip not in unseen] or side
    used = prepare(clips, model.window_seconds, (), skip_unreadable=True, workers=model.workers)
    if len({example.clip.label for example in used}) < _fewest_scenes(model):
        raise DatasetError(
            f"{manifest.name} has fewer than {_fewest_scenes(model)} of the model's classes "
            f"({', '.join(model.classes)}). Give its training data, with any --relabel."
        )
    made = Spectra.of(used)
    return [(each or made).levels_db(model.classes) for each in stored], used


def _examples(
    model: Model,
    audio: PathLike | Sequence[PathLike],
    labelled: Data | None,
    relabel: Relabel | None,
    skip_unreadable: bool,
) -> list[Example]:
    """The device's windows that hold sound, each once."""
    clips = unlabelled_clips(audio)
    if labelled is not None:
        manifest = spelled_like(load_dataset(labelled, relabel=relabel), model.classes)
        if unknown := sorted(set(manifest.classes) - set(model.classes)):
            raise UsageError(
                f"The model does not know {', '.join(unknown)}, and `adapt` adds no class. "
                "Use --relabel, or `soundscene train --init`."
            )
        clips += training_clips(manifest)
    found = prepare(
        clips, model.window_seconds, (), skip_unreadable=skip_unreadable, workers=model.workers
    )
    known = [example for example in found if example.clip.label]
    unknown_windows = [e for e in found if not (e.clip.label or _overlaps(e, known))]
    examples = list({example.sound: example for example in (*unknown_windows, *known)}.values())
    if (seconds := sum(example.end - example.start for example in examples)) < FEWEST_SECONDS:
        raise DatasetError(
            f"The recordings hold only {seconds:.0f} s of sound, and `adapt` needs "
            f"{FEWEST_SECONDS} s. {_advice(model)}"
        )
    return examples


def _overlaps(example: Example, others: Sequence[Example]) -> bool:
    path, middle = example.clip.path, (example.start + example.end) / 2
    return any(other.clip.path == path and other.start <= middle < other.end for other in others)


def _shares_of_scenes(
    model: Model, examples: Sequence[Example], device_db: np.ndarray, references: list[np.ndarray]
) -> np.ndarray:
    """How much of the audio is of each class. Raises if it is of too few."""
    counts = first = _scene_counts(model, examples)
    evenly_shared = np.ones(len(model.classes)) / len(model.classes)
    # A poor microphone can make every scene sound like one. Its spectra would still vary.
    if _too_few(model, counts) and variety(device_db) >= LEAST_VARIETY * variety(references[0]):
        gains_db = [matching_gains_db(device_db, each, evenly_shared) for each in references]
        counts = _scene_counts(_with_gains(model, gains_db, examples), examples)
    if _too_few(model, counts):
        total = first.sum(axis=0)
        most = np.argsort(-total, kind="stable")[: _fewest_scenes(model) - 1]
        names = " and ".join(model.classes[number] for number in most if total[number])
        raise DatasetError(
            f"{total[most].sum() / total.sum():.0%} of the audio sounds like {names}, so the "
            f"microphone cannot be told from the scene. Nothing was written. {_advice(model)} "
            "If it does hold more scenes, name them with --labelled."
        )
    labels, guesses = counts
    return (
        labels + TRUST_IN_GUESSES * guesses + (1 - TRUST_IN_GUESSES) * guesses.sum() * evenly_shared
    )


def _scene_counts(model: Model, examples: Sequence[Example]) -> np.ndarray:
    """(2, classes): the windows with each label, and those without one that it is guessed for."""
    labels = [model.classes.index(e.clip.label) for e in examples if e.clip.label]
    outputs = run_examples(model, (example for example in examples if not example.clip.label))
    guesses = [fuse(each.logits, model.weights, model.spec.fusion).argmax() for each in outputs]
    return np.array(
        [np.bincount(np.array(x, int), minlength=len(model.classes)) for x in (labels, guesses)]
    )


def _too_few(model: Model, counts: np.ndarray) -> bool:
    commonest = np.sort(counts.sum(axis=0))[::-1][: _fewest_scenes(model) - 1]
    return bool(commonest.sum() >= MOST_SHARE_OF_FEWER_SCENES * counts.sum())


def _with_gains(model: Model, gains_db: Sequence[np.ndarray], examples: Sequence[Example]) -> Model:
    model = with_equalisers(model, gains_db)
    files, cache = list(model.files), Cache()
    for index, member in enumerate(model.spec.members):
        if any(isinstance(kind, Samples) for kind in member.inputs.values()):
            windows = [inputs_of(model, e, cache) for e in evenly(examples, WINDOWS_FOR_OFFSETS)]
            files[index] = with_offsets(member, files[index], gains_db[index], windows)
    return model.changed(files=files)


def _fewest_scenes(model: Model) -> int:
    return min(FEWEST_SCENES, len(model.classes))


def _advice(model: Model) -> str:
    return (
        f"Record about five minutes with the device, spread evenly over {_fewest_scenes(model)} or "
        f"more of the model's scenes: {', '.join(model.classes)}."
    )
