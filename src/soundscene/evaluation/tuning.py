"""Calibrate a model, and choose its members, on clips that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundscene.datasets import Clip, Manifest, spelled_like, training_clips
from soundscene.errors import DatasetError
from soundscene.evaluation import metrics
from soundscene.evaluation.hearing import hear_clips
from soundscene.model import Model
from soundscene.model.calibration import fit_novelty_limit, fit_temperature
from soundscene.model.fusion import Floats, fuse, soften
from soundscene.model.heard import Clips, Heard, clip_key
from soundscene.model.spec import Calibration

SELECTION_ROUNDS = 20


@dataclass(frozen=True)
class _HeldOut:
    outputs: Floats  # (windows, members, classes + 1): the logits, then the novelty
    labels: metrics.Ints
    by_clip: dict[str, Floats]  # the mean outputs, by `clip_key`
    record: Clips

    @property
    def logits(self) -> Floats:
        return self.outputs[..., :-1]


def validation_clips(model: Model, manifest: Manifest, *, remembered: bool = False) -> list[Clip]:
    """The clips of `manifest` to calibrate and select on; never those of its test split.

    In the model's own dataset these are the validation clips that no member trained on, so that
    a held-out fold stays untouched. In another dataset, they are its training side. With
    `remembered`, a member may have trained on a clip if it kept its scores from before that.
    """
    manifest = spelled_like(manifest, model.classes)
    side = [clip for clip in training_clips(manifest) if clip.label in model.classes]
    untouched = set(model.heard.in_any_way.strangers(side, manifest.clips))
    if len(untouched) == len(side):
        clips = side
    else:
        clips = [clip for clip in side if clip not in untouched]
        for heard in model.heard_by_member:
            untrained = set(heard.trained.strangers(clips, manifest.clips))
            kept = heard.held_out if remembered else {}
            clips = [
                clip for clip in clips if clip in untrained or (kept and clip_key(clip) in kept)
            ]
    if not clips:
        raise DatasetError(
            f"{manifest.name} has no validation clips of the model's classes that every member "
            "held out. Train the members on it with one --seed and --fold, or give other data."
        )
    return clips


def calibrate(
    model: Model, clips: Sequence[Clip], *, select: bool = False, remembered: bool = False
) -> Model:
    """An unsaved model with its calibration set on `clips`; with `select`, its weights too.

    With `remembered`, the scores that a member kept for a clip stand in for its present ones.
    """
    held_out = _hear(model, clips, remembered)
    weights = np.array([member.weight for member in model.spec.members])
    if select:
        weights = _select(held_out, model)
    kept = np.flatnonzero(weights).tolist()
    fused = fuse(held_out.logits[:, kept], weights[kept], model.spec.fusion)
    temperature = fit_temperature(fused, held_out.labels)
    novelty = np.average(held_out.outputs[..., -1], axis=1, weights=weights)
    tail = np.average([familiarity.tail for familiarity in model.familiarities], weights=weights)
    calibration = Calibration(
        temperature=temperature,
        unfamiliar_above=fit_novelty_limit(novelty, float(tail)),
        clips=len(held_out.by_clip),
        accuracy=metrics.accuracy(held_out.labels, fused.argmax(axis=1)),
        log_loss=metrics.log_loss(held_out.labels, soften(fused, temperature)),
    )

    members, files = [], []
    for index in kept:
        before = model.heard_by_member[index]
        scores = {key: mean[index].round(3).tolist() for key, mean in held_out.by_clip.items()}
        heard = Heard(
            trained=before.trained,
            # A member that selection drops took part in the choice, so its clips stay known.
            tuned=(model.heard if select else before).tuned | held_out.record,
            held_out=before.held_out | scores,
        )
        members.append(
            model.spec.members[index].model_copy(update={"weight": weights[index].item()})
        )
        files.append({**model.files[index], "heard": heard.to_bytes()})
    return model.changed(members=tuple(members), files=files, calibration=calibration)


def calibrated_like(retrained: Model, validated: Model) -> Model:
    """Hand the calibration and the held-out scores on to the same members, trained again."""
    files = [
        {**contents, "heard": now.model_copy(update={"held_out": before.held_out}).to_bytes()}
        for contents, now, before in zip(
            retrained.files, retrained.heard_by_member, validated.heard_by_member, strict=True
        )
    ]
    return retrained.changed(files=files, calibration=validated.spec.calibration)


def _hear(model: Model, clips: Sequence[Clip], remembered: bool) -> _HeldOut:
    outputs, heard, errors, by_clip = [], [], [], {}
    labels: list[int] = []
    sounds: list[str] = []
    for hearing in hear_clips(model, clips, "Calibrating"):
        if hearing.error:
            errors.append(hearing.error)
        if not hearing.sounds:
            continue
        key, sounding = clip_key(hearing.clip), [w for w in hearing.windows if w.status != "silent"]
        windows = np.array([np.column_stack([w.logits, w.novelty]) for w in sounding])
        for index, member in enumerate(model.heard_by_member):
            if remembered and key in member.held_out:
                windows[:, index] = member.held_out[key]
            elif (member.trained.sounds & set(hearing.sounds)) - member.tuned.sounds:
                raise DatasetError(
                    f"{hearing.clip.path} is a copy of a clip that the model was trained on. "
                    "Give the data that it was trained with, or recordings that it has not heard."
                )
        outputs.append(windows)
        by_clip[key] = windows.mean(axis=0)
        labels += [model.classes.index(hearing.clip.label)] * len(windows)
        heard.append(hearing.clip)
        sounds += hearing.sounds
    if errors:
        raise DatasetError(
            f"{len(errors)} validation clips cannot be heard. The first: {errors[0]}"
        )
    if not outputs:
        raise DatasetError("The validation clips are all silent, so nothing can be calibrated.")
    return _HeldOut(np.concatenate(outputs), np.array(labels), by_clip, Clips.of(heard, sounds))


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
