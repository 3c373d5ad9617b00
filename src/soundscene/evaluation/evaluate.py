"""Evaluate a model on clips that had no part in its training."""

from dataclasses import replace

from soundscene.datasets import Data, Manifest, Relabel, held_out_clips, load_dataset, translation
from soundscene.errors import DatasetError
from soundscene.evaluation.impulse_responses import assign_responses, read_impulse_responses
from soundscene.evaluation.inference import score_clips
from soundscene.evaluation.result import Evaluation, Outcome, measure, relabelled
from soundscene.files import PathLike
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
    impulse_responses: PathLike | None = None,
    seed: int = 0,
    relabel: Relabel | None = None,
    threads: int | None = None,
) -> Evaluation:
    """Score `fold`, else the test split, else all of `data`.

    Clips that shaped the model, and others from their locations, are left out and counted. With a
    folder of `impulse_responses`, each clip is first convolved with one, which `seed` picks.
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

    responses = {}
    if impulse_responses is not None:
        available = read_impulse_responses(impulse_responses)
        responses = assign_responses(manifest.clips, available, seed)
    seen = model.provenance.in_any_way
    unseen, fingerprints = seen.unseen(candidates), []
    outcomes, failed, notes = [], [], []
    for scored in score_clips(model, unseen, responses):
        if scored.error:
            failed.append(scored.error)
            continue
        clip = scored.clip
        fingerprints += [(clip, *each) for each in scored.fingerprints]
        if scored.warning:
            notes.append(scored.warning)
        said = summarise(scored.windows, model.classes, clip.path)
        outcome = Outcome(clip, said.label, said.scores or None, said.status, responses.get(clip))
        outcomes.append(relabelled(outcome, mapping))
    copied_places = seen.copied_places(unseen, fingerprints)
    outcomes = [outcome for outcome in outcomes if outcome.clip.place not in copied_places]
    left_out = len(candidates) - len(outcomes) - len(failed)
    if not outcomes:
        raise DatasetError(
            f"None of the {len(failed)} clips to evaluate can be read. The first: {failed[0]}"
            if failed
            else _all_seen(model, manifest, left_out)
        )

    if left_out:
        notes.append(f"Left out {left_out} clips: they, or their locations, shaped the model.")
    if unknown:
        notes.append(
            f"The model does not know {', '.join(unknown)}. Those clips count as wrong, "
            "and are not in the log loss."
        )
    if not manifest.has_locations:
        notes.append(NO_LOCATIONS)
    devices = {device for member in model.spec.members for device in member.origin.devices}
    evaluation = measure(outcomes, trained_devices=devices)
    return replace(
        evaluation,
        left_out=left_out,
        failed=failed,
        notes=notes,
        manifest=manifest,
        fold=fold,
    )


def _all_seen(model: Model, manifest: Manifest, clips: int) -> str:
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
        f"locations, so any figure from them would be too good. {way_out}"
    )
