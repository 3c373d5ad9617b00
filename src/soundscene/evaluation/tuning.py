"""Calibrate a model, and choose its members, on clips that it was not trained on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from soundscene.datasets import Clip, Manifest, spelled_like, training_clips
from soundscene.errors import DatasetError
from soundscene.evaluation import metrics
from soundscene.evaluation.hearing import hear_clips
from soundscene.model import Model
from soundscene.model.calibration import fit_novelty_limit, fit_temperature
from soundscene.model.fusion import Floats, fuse, soften
from soundscene.model.heard import Clips, Heard
from soundscene.model.spec import Calibration

log = logging.getLogger(__name__)

SELECTION_ROUNDS = 20


@dataclass(frozen=True)
class _HeldOut:
    logits: Floats  # (windows, members, classes)
    novelty: Floats  # (windows, members)
    labels: metrics.Ints
    clips: int
    record: Clips


def validation_clips(model: Model, manifest: Manifest) -> list[Clip]:
    """The clips of `manifest` to calibrate and select on; never those of its test split.

    In the model's own dataset these are the validation clips that no member trained on, so that
    a held-out fold stays untouched. In another dataset, they are its training side.
    """
    manifest = spelled_like(manifest, model.classes)
    side = [clip for clip in training_clips(manifest) if clip.label in model.classes]
    untrained = model.heard.trained.strangers(side, manifest.clips)
    untouched = set(model.heard.tuned.strangers(untrained, manifest.clips))
    tuned_before = [clip for clip in untrained if clip not in untouched]
    clips = tuned_before or (untrained if len(untrained) == len(side) else [])
    if not clips:
        raise DatasetError(
            f"{manifest.name} has no validation clips of the model's classes that every member "
            "held out. Train the members with one --seed and --train-on train, or give other data."
        )
    return clips


def calibrate(model: Model, clips: Sequence[Clip], *, select: bool = False) -> Model:
    """An unsaved model with its calibration set on `clips`; with `select`, its weights too."""
    held_out = _hear(model, clips)
    members, files = list(model.spec.members), list(model.files)
    weights = np.array([member.weight for member in members])
    if select:
        weights = _select(held_out, model)
        kept = np.flatnonzero(weights)
        members = [members[i].model_copy(update={"weight": float(weights[i])}) for i in kept]
        files, weights = [files[i] for i in kept], weights[kept]
        held_out = replace(
            held_out, logits=held_out.logits[:, kept], novelty=held_out.novelty[:, kept]
        )

    fused = fuse(held_out.logits, weights, model.spec.fusion)
    temperature = fit_temperature(fused, held_out.labels)
    calibration = Calibration(
        temperature=temperature,
        unfamiliar_above=fit_novelty_limit(np.average(held_out.novelty, axis=1, weights=weights)),
        clips=held_out.clips,
        accuracy=metrics.accuracy(held_out.labels, fused.argmax(axis=1)),
        log_loss=metrics.log_loss(held_out.labels, soften(fused, temperature)),
    )
    # A member that selection dropped took part in the choice, so its clips stay remembered.
    tuned = Heard(tuned=held_out.record | model.heard.tuned if select else held_out.record)
    remembering = [
        {**contents, "heard": (Heard.model_validate_json(contents["heard"]) | tuned).to_bytes()}
        for contents in files
    ]
    return model.changed(members=tuple(members), files=remembering, calibration=calibration)


def _hear(model: Model, clips: Sequence[Clip]) -> _HeldOut:
    windows, labels, heard, sounds, errors = [], [], [], [], []
    for hearing in hear_clips(model, clips, "Calibrating"):
        sounding = [window for window in hearing.windows if window.status != "silent"]
        windows += sounding
        labels += [model.classes.index(hearing.clip.label)] * len(sounding)
        sounds += hearing.sounds
        if sounding:
            heard.append(hearing.clip)
        elif hearing.error:
            errors.append(hearing.error)
    if errors:
        raise DatasetError(
            f"{len(errors)} validation clips cannot be heard. The first: {errors[0]}"
        )
    if not windows:
        raise DatasetError("The validation clips are all silent, so nothing can be calibrated.")
    return _HeldOut(
        logits=np.array([window.logits for window in windows]),
        novelty=np.array([window.novelty for window in windows]),
        labels=np.array(labels),
        clips=len(heard),
        record=Clips.of(heard, sounds),
    )


def _select(held_out: _HeldOut, model: Model) -> Floats:
    """Forward selection with replacement on the calibrated log loss (Caruana et al. 2004)."""

    def loss(counts: Floats) -> float:
        used = counts > 0
        fused = fuse(held_out.logits[:, used], counts[used], model.spec.fusion)
        temperature = fit_temperature(fused, held_out.labels)
        return metrics.log_loss(held_out.labels, soften(fused, temperature))

    one_more = np.eye(len(model.spec.members))
    rounds = [np.zeros(len(one_more))]
    for _ in range(SELECTION_ROUNDS):
        rounds.append(min(rounds[-1] + one_more, key=loss))
    best = min(rounds[1:], key=loss)
    return best / best.sum()
