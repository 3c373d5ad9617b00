"""Evaluate a model on the clips that it has never heard."""

from dataclasses import replace

from soundscene.datasets import Data, Manifest, Relabel, held_out_clips, load_dataset, translation
from soundscene.errors import DatasetError
from soundscene.evaluation.hearing import hear_clips
from soundscene.evaluation.result import Evaluation, Outcome, measure, relabelled
from soundscene.model import Model, ModelLike, load
from soundscene.model.prediction import summarise

NO_LOCATIONS = (
    "The data names no locations, so each recording was taken for one. If several come from one "
    "place, these figures may be optimistic: add an `identifier` column."
)


def evaluate(
    model: ModelLike,
    data: Data,
    *,
    fold: int | None = None,
    relabel: Relabel | None = None,
    threads: int | None = None,
) -> Evaluation:
    """Score `fold`, else the test split, else all of `data`.

    Clips that shaped the model, and others from their locations, are left out and counted.
    """
    model = load(model, threads=threads)
    manifest = load_dataset(data, relabel=relabel)
    mapping = translation(model.classes, manifest.classes, relabel)
    candidates = held_out_clips(manifest, fold=fold)
    known_classes = set(mapping.values())
    unknown = sorted({clip.label for clip in candidates} - known_classes)
    if known_classes.isdisjoint(clip.label for clip in candidates):
        raise DatasetError(
            f"The model knows none of the classes of {manifest.name} ({', '.join(unknown)}). "
            f"Map them to its own ({', '.join(model.classes)}) with --relabel."
        )

    heard = model.provenance.in_any_way
    unseen, windows = heard.unseen(candidates), []
    outcomes, failed, notes = [], [], []
    for hearing in hear_clips(model, unseen, "Evaluating"):
        if hearing.error:
            failed.append(hearing.error)
            continue
        windows += [(hearing.clip, *window) for window in hearing.sounds]
        if hearing.warning:
            notes.append(hearing.warning)
        said = summarise(hearing.windows, model.classes, hearing.clip.path)
        outcome = Outcome(hearing.clip, said.label, said.scores or None, said.status)
        outcomes.append(relabelled(outcome, mapping))
    copied_places = heard.copied_places(unseen, windows)
    outcomes = [outcome for outcome in outcomes if outcome.clip.place not in copied_places]
    left_out = len(candidates) - len(outcomes) - len(failed)
    if not outcomes:
        raise DatasetError(
            f"None of the {len(failed)} clips to evaluate can be heard. The first: {failed[0]}"
            if failed
            else _all_heard(model, manifest, left_out)
        )

    if left_out:
        notes.append(f"Left out {left_out} clips: the model has heard them, or their locations.")
    if unknown:
        notes.append(
            f"The model does not know {', '.join(unknown)}. Those clips count as wrong, "
            "and are not in the log loss."
        )
    if not manifest.has_locations:
        notes.append(NO_LOCATIONS)
    devices = {device for member in model.spec.members for device in member.origin.devices}
    evaluation = measure(outcomes, trained_devices=devices)
    return replace(evaluation, left_out=left_out, failed=failed, notes=notes)


def _all_heard(model: Model, manifest: Manifest, clips: int) -> str:
    if any(member.origin.trained_on == "all" for member in model.spec.members):
        way_out = "Train without --train-on all, or evaluate on other recordings."
    elif manifest.folds:
        way_out = (
            "Train with --fold K and evaluate with the same --fold K, or use other recordings."
        )
    else:
        way_out = "Evaluate on recordings from other places, or cross-validate: soundscene compare."
    if manifest.has_locations:
        way_out += " If its identifiers are local to the table, add a column identifier_scope."
    return (
        f"The model has heard all {clips} clips to evaluate in {manifest.name}, or their "
        f"locations, so no figure from them would be honest. {way_out}"
    )
