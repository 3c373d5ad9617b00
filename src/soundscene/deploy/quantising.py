"""Make an int8 model from a float one and its data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundscene.datasets import Clip, Manifest, training_clips
from soundscene.deploy.graphs import read_graph
from soundscene.deploy.int8 import quantise
from soundscene.deploy.windows import audible, first_windows, spread
from soundscene.errors import DatasetError
from soundscene.evaluation.tuning import calibrate, validation_clips
from soundscene.features import make_planes
from soundscene.model import Model
from soundscene.model.fusion import fuse
from soundscene.model.network import network_input
from soundscene.model.spec import Calibration
from soundscene.progress import progress

RANGE_CLIPS = 128


class Quantised(NamedTuple):
    model: Model
    original: Model  # calibrated on the same clips, so that only the precision differs
    notes: list[str]


def quantise_model(model: Model, manifest: Manifest) -> Quantised:
    side = training_clips(manifest)
    untrained = set(model.heard.trained.strangers(side, manifest.clips))
    trained = [clip for clip in side if clip not in untrained]
    try:
        validation = validation_clips(model, manifest)
    except DatasetError:
        if not trained:
            raise
        validation = []
    clips = spread(trained or validation, RANGE_CLIPS)
    small = _with_int8_networks(model, clips)
    source = "that it trained on" if trained else f"of {manifest.name}, which it did not train on"
    notes = [f"The int8 ranges come from {len(clips)} clips {source}."]
    if validation:
        # Training may have skipped some as unreadable.
        validation = [clip for clip, _ in audible(validation, model.window_seconds)]
        notes.append(f"Confidence was calibrated anew on {len(validation)} validation clips.")
        return Quantised(calibrate(small, validation), calibrate(model, validation), notes)
    if model.spec.calibration is None:
        notes.append("The model has no validation clips, so it stays uncalibrated.")
        return Quantised(small, model, notes)
    notes.append(
        "The model has no validation clips, so its confidence and its limit of the unfamiliar "
        "were fitted to match the float model's on those training clips."
    )
    return Quantised(_matched(small, model, model.spec.calibration, clips), model, notes)


def _with_int8_networks(model: Model, clips: Sequence[Clip]) -> Model:
    members, files = list(model.spec.members), list(model.files)
    waiting = [index for index, member in enumerate(members) if member.precision != "int8"]
    planes = [plane for index in waiting for plane in members[index].planes]
    images = [make_planes(window, planes) for window in first_windows(clips, model.window_seconds)]
    with progress("Quantising", len(waiting)) as advance:
        for index in waiting:
            member = members[index]
            inputs = (
                network_input([each[plane] for plane in member.planes], member.planes[0])
                for each in images
            )
            network = read_graph(files[index]["network"], member.name)
            files[index] = {**files[index], "network": quantise(network, inputs, model.threads)}
            members[index] = member.model_copy(update={"precision": "int8"})
            advance()
    return model.changed(members=tuple(members), files=files)


def _matched(small: Model, model: Model, calibration: Calibration, clips: Sequence[Clip]) -> Model:
    """`small` with the calibration that brings it closest to `model`. No label is used."""
    weights = [member.weight for member in model.spec.members]

    def hear(each: Model) -> tuple[np.ndarray, float]:
        scored = list(each.score_windows(first_windows(clips, model.window_seconds)))
        fused = fuse([window.logits for window in scored], weights, model.spec.fusion)
        novelty = np.average([window.novelty for window in scored], axis=1, weights=weights)
        return fused - fused.mean(axis=1, keepdims=True), float(novelty.mean())

    (old, old_novelty), (new, new_novelty) = hear(model), hear(small)
    update = {
        "temperature": calibration.temperature * float((new.std() + 1e-9) / (old.std() + 1e-9)),
        "unfamiliar_above": calibration.unfamiliar_above + new_novelty - old_novelty,
    }
    return small.changed(calibration=calibration.model_copy(update=update))
