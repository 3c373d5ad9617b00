"""Choose the system, store the features, make each member, and join, calibrate and save them."""

import logging
import operator
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, get_args

from soundscene.cache import Cache
from soundscene.datasets import (
    Clip,
    Data,
    Manifest,
    Relabel,
    Submission,
    in_subset,
    load_dataset,
    spelled_like,
    training_clips,
)
from soundscene.errors import DatasetError, UsageError
from soundscene.evaluation.tuning import calibrate, cautious_calibration, remembered_clips
from soundscene.examples import Example, clips_of, prepare, unlabelled_clips
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, join, load
from soundscene.model.provenance import ClipSet
from soundscene.model.spec import TrainOn
from soundscene.parallel import Workers
from soundscene.systems import Ensemble, NetworkSystem, System, SystemLike, members_of
from soundscene.training.choosing import choose_system
from soundscene.training.features import features_for, window_for
from soundscene.training.heads.member import fit_head
from soundscene.training.job import Job, fingerprint
from soundscene.training.processes import Processes, launch
from soundscene.training.run_folder import RunFolder
from soundscene.training.table_teacher import TableTeacher, load_teacher
from soundscene.training.teacher import taught_feature, teacher_feature

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: PathLike,
    *,
    system: SystemLike | None = None,
    epochs: int | None = None,
    seed: int = 0,
    fold: int | None = None,
    subset: PathLike | None = None,
    train_on: TrainOn | None = None,
    settings: Mapping[str, Any] | None = None,
    init: ModelLike | None = None,
    drop_classes: bool = False,
    teacher: ModelLike | Submission | None = None,
    unlabelled: PathLike | Sequence[PathLike] | None = None,
    relabel: Relabel | None = None,
    curves: PathLike | None = None,
    skip_unreadable: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    keep_finished: bool = False,
) -> Model:
    """Train `system` on `data`, and write the model folder `out`.

    `system` is a name or a TOML file. The default is the system of `init`, else `compact` if a
    network's settings are given, else `pretrained`, or `statistics` if its encoder cannot be had.
    `settings` change it, as in `{"training.batch_size": 16}`. The classes of `init` stay, unless
    `drop_classes` asks for those of `data` alone. `subset` is a table of the only files to train
    on. `teacher` is a model, or a table of any model's scores; a network also learns its scores for
    the `unlabelled` recordings or folders. A network's figures go into the folder `curves` after
    each epoch. After an interruption the same call carries on. With `keep_finished`, a model that
    this same call wrote before is simply returned.
    """
    curves = None if curves is None else Path(curves)
    run = RunFolder(Path(out), overwrite=overwrite, keep_finished=keep_finished, curves=curves)
    run.check_early()
    _check(seed := operator.index(seed), train_on)
    init = None if init is None else load(init, threads=threads)
    teacher = load_teacher(teacher, relabel, threads)
    table, teacher = (teacher, None) if isinstance(teacher, Submission) else (None, teacher)
    if scheduler and any(model and model.folder is None for model in (init, teacher)):
        raise UsageError(
            "A cluster's workers open `init` and `teacher` from their folders, and this model has "
            "none. Save it first, or leave out `scheduler`."
        )
    manifest = load_dataset(data, relabel=relabel)
    for earlier in filter(None, (init, teacher)):
        manifest = spelled_like(manifest, earlier.classes)
    side = training_clips(manifest, fold=fold)
    clips = training_clips(manifest, fold=fold, everything=True) if train_on == "all" else side
    if subset is not None:
        clips = in_subset(clips, manifest, subset)
        side = list(filter(set(clips).__contains__, side))
    kept = set(init.classes) if init and not drop_classes else set()
    _check_classes(side, clips, kept, teacher)
    changes = {**(settings or {}), **({} if epochs is None else {"training.epochs": epochs})}
    chosen = choose_system(system, changes, init, device, run.recorded_system())
    members = members_of(chosen)
    features = [features_for(member, seed, len(clips), init) for member in members]
    loose = _unlabelled_clips(unlabelled, members, bool(teacher or table))
    retrains = all(m.training.retrain for m in members if isinstance(m, NetworkSystem))
    train_on = train_on or ("train+validation" if retrains else "train")

    with (
        Cache().trimmed_after(),
        launch(members, device, threads) as processes,
        run.occupied(chosen.name) if processes.is_first else nullcontext(),
    ):
        window_seconds = window_for(members, features, side, init)
        wanted = [feature for each in features for feature in each]
        if teacher:
            wanted += [teacher_feature(teacher, taught_feature(each)) for each in features]
        workers = Workers(processes.threads, scheduler)
        prepared = partial(prepare, window_seconds=window_seconds, features=wanted, workers=workers)
        processes.share_out([*clips, *loose], prepared)
        examples = prepared(clips, skip_unreadable=skip_unreadable)
        taught = prepared(loose, skip_unreadable=skip_unreadable) if loose else []
        classes, on_side = tuple(sorted(_classes(examples, clips) | kept)), set(side)
        own = [example for example in examples if example.clip in on_side]
        extra = [example for example in examples if example.clip not in on_side]
        if taught:
            taught = _outside(manifest, taught, window_seconds, workers)
        source: Model | TableTeacher | None = teacher
        if table:
            known = [*manifest.clips, *loose]
            source = TableTeacher.of(table, known, [*examples, *taught], classes)
        shared = classes, window_seconds, seed, own, extra, train_on, init, source, taught
        jobs = [Job(member, each, *shared) for member, each in zip(members, features, strict=True)]
        identity = fingerprint([job.fingerprint for job in jobs], _ensemble_settings(chosen))
        finished = run.is_finished(identity)
        processes.barrier()
        if not finished:
            if processes.is_first:
                run.begin(identity)
            model = _joined(chosen, jobs, run, processes).changed(fingerprint=identity)
            if processes.is_first:
                model.save(out, overwrite=overwrite)
        processes.barrier()
    return load(out, threads=threads)


def _joined(
    system: System | Ensemble, jobs: Sequence[Job], run: RunFolder, processes: Processes
) -> Model:
    beside = run.keep_finished or isinstance(system, Ensemble)
    members = [run.member(job, _train_member, processes, look_beside=beside) for job in jobs]
    model = load(join(members, **_ensemble_settings(system)), threads=processes.threads)
    clips = remembered_clips(model, clips_of(jobs[0].examples))
    # Clips of a few classes would say nothing of the others.
    if clips and not (jobs[0].absent_classes and jobs[0].inherited_calibration):
        if unproven := sorted(set(model.classes) - {clip.label for clip in clips}):
            log.warning(
                "No place of %s could be held out, so the validation figure leaves that out. "
                "Expect less: add recordings from more places.",
                ", ".join(unproven),
            )
        return calibrate(model, clips)
    if inherited := jobs[0].inherited_calibration:
        log.info("Too few new places could be held out, so the earlier calibration is kept.")
        return model.changed(calibration=inherited)
    log.warning(
        "No places could be held out, so the model's confidence is set cautiously, and its "
        "accuracy is not known. Add recordings from more places."
    )
    return model.changed(calibration=cautious_calibration(model))


def _train_member(job: Job, run: RunFolder, processes: Processes) -> Model:
    if not isinstance(job.system, NetworkSystem):
        return fit_head(job)
    from soundscene.training.neural.member import train_network

    return train_network(job, run, processes)


def _ensemble_settings(system: System | Ensemble) -> dict[str, Any]:
    if isinstance(system, Ensemble):
        return {"name": system.name, "weights": system.weights, "fusion": system.fusion}
    return {"name": system.name, "weights": (1.0,), "fusion": "mean"}


def _unlabelled_clips(
    audio: PathLike | Sequence[PathLike] | None, members: Sequence[System], has_teacher: bool
) -> list[Clip]:
    if not audio:
        return []
    if not has_teacher:
        raise UsageError(
            "--unlabelled audio needs a --teacher to score it. To fit a model to a device's "
            "microphone, use `soundscene adapt`."
        )
    if not any(isinstance(member, NetworkSystem) for member in members):
        raise UsageError("Only a network learns from --unlabelled audio. Add --system compact.")
    return unlabelled_clips(audio)


def _outside(
    manifest: Manifest, unlabelled: Sequence[Example], window_seconds: float, workers: Workers
) -> list[Example]:
    """Those that are not the dataset's own: it has them already, or keeps them for testing."""
    own = prepare(manifest.clips, window_seconds, (), skip_unreadable=True, workers=workers)
    kept = ClipSet.of(own).unseen_examples(unlabelled)
    if left_out := len(clips_of(unlabelled)) - len(clips_of(kept)):
        log.warning("Left out %d unlabelled recordings that %s holds too.", left_out, manifest.name)
    return kept


def _check(seed: int, train_on: TrainOn | None) -> None:
    if train_on not in (None, *get_args(TrainOn)):
        raise UsageError(f"--train-on is train, train+validation or all, not {train_on}.")
    if not 0 <= seed < 2**63:
        raise UsageError(f"The seed must be a whole number from 0 up, not {seed}.")


def _check_classes(
    side: Sequence[Clip], clips: Sequence[Clip], kept: set[str], teacher: Model | None
) -> None:
    if len(classes := sorted({clip.label for clip in side} | kept)) < 2:
        raise DatasetError(
            f"Training needs two classes or more, but the training clips have only "
            f"{', '.join(classes) or 'none'}. Add recordings of another scene."
        )
    if teacher and (unknown := sorted({clip.label for clip in clips} - set(teacher.classes))):
        raise UsageError(
            f"The teacher does not know {', '.join(unknown)}. Train it on these classes first."
        )


def _classes(examples: Sequence[Example], clips: Sequence[Clip]) -> set[str]:
    classes = {example.clip.label for example in examples}
    if lost := sorted({clip.label for clip in clips} - classes):
        raise DatasetError(
            f"No clip of {', '.join(lost)} can be used: they are silent or unreadable. "
            "Add recordings, or remove the class."
        )
    return classes
