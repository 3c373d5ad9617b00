"""Make an int8 model from a float one and its data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soundscene.cache import Cache
from soundscene.datasets import Clip, Manifest, training_clips
from soundscene.deploy.int8 import quantise, shrink_weights
from soundscene.deploy.windows import spread
from soundscene.errors import DatasetError
from soundscene.evaluation.tuning import (
    calibrate,
    features_of,
    run_examples,
    validation_clips,
    with_held_out,
)
from soundscene.examples import Example, Feature, clips_of, evenly, prepare, read_features
from soundscene.graphs.editing import read_graph
from soundscene.model import Model
from soundscene.model.adaptation import with_equalisers
from soundscene.model.fusion import fuse
from soundscene.model.spec import Calibration
from soundscene.progress import progress

RANGE_CLIPS = 128


class Quantised(NamedTuple):
    model: Model
    original: Model  # calibrated on the same clips, so that only the precision differs
    notes: list[str]


def quantise_model(model: Model, manifest: Manifest) -> Quantised:
    members, side = model.spec.members, training_clips(manifest)
    is_adapted = any(member.adapted_seconds for member in members)
    if not is_adapted or model.provenance.trained.unseen(side) == list(side):
        return _quantised(model, manifest)

    def adapted(each: Model) -> Model:
        pairs = zip(each.spec.members, members, strict=True)
        return each.changed(
            members=tuple(m.model_copy(update={"inputs": o.inputs}) for m, o in pairs)
        )

    # The equaliser makes the device sound like the training clips, so they must not pass it too.
    new, old, notes = _quantised(with_equalisers(model, [None] * len(members)), manifest)
    return Quantised(adapted(new), adapted(old), notes)


def _quantised(model: Model, manifest: Manifest) -> Quantised:
    side = training_clips(manifest)
    if model.spec.calibration and not any(member.origin.clips for member in model.spec.members):
        # Rules on tags were fitted to nothing, and someone's labels must not change that.
        return Quantised(_with_int8_members(model, []), model, [])
    untrained = set(model.provenance.trained.unseen(side))
    trained = [clip for clip in side if clip not in untrained]
    try:
        validation = validation_clips(model, manifest)
    except DatasetError:
        if not trained:
            raise
        validation = []
    examples = evenly(_examples(model, spread(trained or validation, RANGE_CLIPS)), RANGE_CLIPS)
    small = _with_int8_members(model, examples)
    source = "that it trained on" if trained else f"of {manifest.name}, which it did not train on"
    notes = [f"Int8 was fitted to {len(clips_of(examples))} clips {source}."]
    if validation:
        held_out = _examples(model, validation)
        clips = clips_of(held_out)
        notes.append(f"Confidence was calibrated anew on {len(clips)} validation clips.")
        new, old = (
            calibrate(with_held_out(m, held_out, afresh=True), clips) for m in (small, model)
        )
        return Quantised(new, old, notes)
    if model.spec.calibration is None:
        notes.append("The model has no validation clips, so it stays uncalibrated.")
        return Quantised(small, model, notes)
    notes.append(
        "The model has no validation clips, so its confidence and its limit of the unfamiliar "
        "were fitted to match the float model's on those training clips."
    )
    return Quantised(_matched(small, model, model.spec.calibration, examples), model, notes)


def _examples(model: Model, clips: Sequence[Clip]) -> list[Example]:
    """Training may have skipped some of the clips as unreadable."""
    features, workers = features_of(model), model.workers
    examples = prepare(clips, model.window_seconds, features, skip_unreadable=True, workers=workers)
    if not examples:
        raise DatasetError(f"None of the {len(clips)} clips tried can be used. They are silent.")
    return examples


def _with_int8_members(model: Model, examples: Sequence[Example]) -> Model:
    members, files, cache = list(model.spec.members), list(model.files), Cache()
    waiting = [index for index, member in enumerate(members) if member.precision != "int8"]
    with progress("Quantising", len(waiting)) as advance:
        for index in waiting:
            member = members[index]
            features = [Feature(kind) for kind in member.inputs.values()]
            stored = (read_features(cache, example, features) for example in examples)
            inputs = (dict(zip(member.inputs, map(np.array, s), strict=True)) for s in stored)
            network = read_graph(files[index]["network"], member.name)
            # A head was fitted to the last digits of its vectors, which 8-bit sums would lose.
            small = (
                shrink_weights(network)
                if member.is_head
                else quantise(network, inputs, model.threads)
            )
            files[index] = {**files[index], "network": small}
            members[index] = member.model_copy(update={"precision": "int8"})
            advance()
    return model.changed(members=tuple(members), files=files)


def _matched(
    small: Model, model: Model, calibration: Calibration, examples: Sequence[Example]
) -> Model:
    """`small` with the calibration that brings it closest to `model`. No label is used."""

    def spread_and_novelty(each: Model) -> tuple[float, float]:
        outputs = list(run_examples(each, examples))
        fused = fuse([o.logits for o in outputs], model.weights, model.spec.fusion)
        novelty = np.average([o.novelty for o in outputs], axis=1, weights=model.weights)
        return float((fused - fused.mean(axis=1, keepdims=True)).std()), float(novelty.mean())

    (old, old_novelty), (new, new_novelty) = map(spread_and_novelty, (model, small))
    update = {
        "temperature": calibration.temperature * (new + 1e-9) / (old + 1e-9),
        "unfamiliar_above": calibration.unfamiliar_above + new_novelty - old_novelty,
        "usual_novelty": calibration.usual_novelty + new_novelty - old_novelty,
    }
    return small.changed(calibration=calibration.model_copy(update=update))
