"""Calibrate a model, and choose its members, on their scores for held-out clips."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from soundscene.cache import Cache
from soundscene.datasets import Clip, Manifest, spelled_like, training_clips
from soundscene.errors import DatasetError
from soundscene.evaluation import metrics
from soundscene.examples import Example, Feature, clips_of, prepare, read_features
from soundscene.features import Input
from soundscene.model import Model, Outputs
from soundscene.model.calibration import calibrated, fit_novelty_limit, fit_temperature
from soundscene.model.fusion import Floats, fuse, soften
from soundscene.model.provenance import ClipSet, Provenance, clip_key
from soundscene.model.spec import Calibration

SELECTION_ROUNDS = 20
DOUBT = 1.5  # At the limit of the familiar, the temperature has risen by this many times its own.
# A head's scores shrink by themselves on a short clip, and a network's do not.
SHORTNESS_POWER = 0.2
# For a model with no held-out clips to learn them from.
USUAL_NOVELTY, NOVELTY_LIMIT = 0.4, 1.0
NETWORK_TEMPERATURE = 2.0  # A head's usual blend is cautious already.


def features_of(model: Model) -> list[Feature]:
    return [Feature(each) for each in model.inputs]


def inputs_of(model: Model, example: Example, cache: Cache) -> dict[Input, np.ndarray]:
    stored = read_features(cache, example, features_of(model))
    return {kind: clean for kind, (clean,) in zip(model.inputs, stored, strict=True)}


def run_examples(model: Model, examples: Iterable[Example]) -> Iterator[Outputs]:
    """The members' outputs for each example, from the cache."""
    cache = Cache()
    return model.workers.map(lambda example: model.run(inputs_of(model, example, cache)), examples)


def held_out_rows(
    examples: Iterable[Example], logits: Floats, novelty: Floats
) -> dict[str, list[list[float]]]:
    """One member's outputs, as `Provenance.held_out` keeps them."""
    rows = defaultdict(list)
    for example, row in zip(examples, np.column_stack([logits, novelty]), strict=True):
        rows[clip_key(example.clip)].append(row.astype(float).round(3).tolist())
    return dict(rows)


def with_held_out(model: Model, examples: Sequence[Example], *, afresh: bool = False) -> Model:
    """The model with its members' scores for `examples` on record, beside any that they kept."""
    outputs = list(run_examples(model, examples))
    logits, novelty = np.array([o.logits for o in outputs]), np.array([o.novelty for o in outputs])
    tuned = ClipSet.of(examples)
    records = []
    for index, before in enumerate(model.provenances):
        rows = held_out_rows(examples, logits[:, index], novelty[:, index])
        kept = {} if afresh else before.held_out
        scored = [example for example in examples if clip_key(example.clip) not in kept]
        windows = ((example.clip, example.sound, example.landmarks) for example in scored)
        if copied := before.trained.copied_places(clips_of(scored), windows):
            path = next(example.clip.path for example in scored if example.clip.place in copied)
            raise DatasetError(
                f"{path} is a copy of a clip that the model was trained on, or lies beside one. "
                "Give the data that it was trained with, or recordings that are new to it."
            )
        records.append(
            before.model_copy(update={"held_out": rows | kept}) | Provenance(tuned=tuned)
        )
    return model.with_provenances(records)


def validation_clips(model: Model, manifest: Manifest, *, remembered: bool = False) -> list[Clip]:
    """The clips of `manifest` to calibrate and select on; never those of its test split.

    In the model's own dataset these are the validation clips that no member trained on, so that
    a held-out fold stays untouched. In another dataset, they are its training side. With
    `remembered`, a member may have trained on a clip if it kept held-out scores for it.
    """
    manifest = spelled_like(manifest, model.classes)
    side = [clip for clip in training_clips(manifest) if clip.label in model.classes]
    untouched = set(model.provenance.in_any_way.unseen(side))
    if len(untouched) == len(side):
        clips = side
    else:
        clips = [clip for clip in side if clip not in untouched]
        for record in model.provenances:
            untrained = set(record.trained.unseen(clips))
            kept = record.held_out if remembered else {}
            clips = [c for c in clips if c in untrained or (kept and clip_key(c) in kept)]
    if not clips:
        raise DatasetError(
            f"{manifest.name} has no validation clips of the model's classes that every member "
            "held out. Train the members on it with one --seed and --fold, or give other data."
        )
    return clips


def calibrate_on(model: Model, clips: Sequence[Clip], *, select: bool = False) -> Model:
    """`calibrate`, after scoring the clips that a member has no held-out scores for."""
    scored = set(remembered_clips(model, clips))
    if missing := [clip for clip in clips if clip not in scored]:
        examples = prepare(missing, model.window_seconds, features_of(model), workers=model.workers)
        if not (examples or scored):
            raise DatasetError("The validation clips are all silent, so nothing can be calibrated.")
        model = with_held_out(model, examples) if examples else model
    return calibrate(model, remembered_clips(model, clips), select=select)


def remembered_clips(model: Model, clips: Iterable[Clip]) -> list[Clip]:
    """Those that every member has held-out scores for."""
    keys = set.intersection(*(set(record.held_out) for record in model.provenances))
    return [clip for clip in clips if keys and clip_key(clip) in keys]


def calibrate(model: Model, clips: Sequence[Clip], *, select: bool = False) -> Model:
    """An unsaved model, calibrated on `remembered_clips`; with `select`, weighted on them too."""
    by_clip = [_rows_of(model, clip_key(clip)) for clip in clips]
    labels = np.repeat([model.classes.index(c.label) for c in clips], list(map(len, by_clip)))
    outputs = np.concatenate(by_clip)
    weights = _select(outputs[..., :-1], labels, model) if select else model.weights
    kept = np.flatnonzero(weights).tolist()
    fused = fuse(outputs[:, kept, :-1], weights[kept], model.spec.fusion)
    novelty = np.average(outputs[..., -1], axis=1, weights=weights)
    tail = np.average([familiarity.tail for familiarity in model.familiarities], weights=weights)
    shape = _unit_calibration(
        _share_of_networks(model, weights),
        float(np.median(novelty)),
        fit_novelty_limit(novelty, float(tail)),
    )
    doubted = np.log(calibrated(fused, novelty, shape) + 1e-300)
    usual = _usual_temperature(model, weights)
    temperature = usual * fit_temperature(doubted / usual, labels, len({c.place for c in clips}))
    evidence = {
        "temperature": temperature,
        "clips": len(clips),
        "accuracy": metrics.accuracy(labels, fused.argmax(axis=1)),
        "log_loss": metrics.log_loss(labels, soften(doubted, temperature)),
    }
    if select:
        # A member that selection drops took part in the choice, so its clips stay known.
        everyone = Provenance(tuned=model.provenance.in_any_way)
        model = model.with_provenances([record | everyone for record in model.provenances])
    members = [model.spec.members[i].model_copy(update={"weight": weights[i].item()}) for i in kept]
    return model.changed(
        members=tuple(members),
        files=[model.files[index] for index in kept],
        calibration=shape.model_copy(update=evidence),
    )


def cautious_calibration(model: Model) -> Calibration:
    """For a model of so few places that none could be held out."""
    networks = _share_of_networks(model, model.weights)
    unit = _unit_calibration(networks, USUAL_NOVELTY, NOVELTY_LIMIT)
    return unit.model_copy(update={"temperature": NETWORK_TEMPERATURE**networks})


def mean_calibration(models: Sequence[Model], weights: Sequence[float]) -> Calibration:
    """For models that are joined with no clips to calibrate on."""
    each = [model.spec.calibration or cautious_calibration(model) for model in models]
    names = ("temperature", "unfamiliar_above", "usual_novelty", "doubt", "shortness_power")
    means = np.average([[getattr(c, name) for name in names] for c in each], 0, weights)
    return Calibration.model_validate(dict(zip(names, means.tolist(), strict=True)))


def _share_of_networks(model: Model, weights: Floats) -> float:
    return float(np.average([not each.is_head for each in model.spec.members], weights=weights))


def _usual_temperature(model: Model, weights: Floats) -> float:
    recipes = (member.origin.system.get("training", {}) for member in model.spec.members)
    logs = np.log([each.get("usual_temperature", 1.0) for each in recipes])
    return float(np.exp(np.average(logs, weights=weights)))


def _unit_calibration(networks: float, usual: float, limit: float) -> Calibration:
    doubt = DOUBT / max(limit - usual, 0.1)
    return Calibration(
        temperature=1,
        unfamiliar_above=limit,
        usual_novelty=usual,
        doubt=doubt,
        shortness_power=SHORTNESS_POWER * networks,
    )


def _rows_of(model: Model, clip: str) -> Floats:
    """(windows, members, classes + 1). Members that cut the clip differently give their means."""
    rows = [np.array(record.held_out[clip]) for record in model.provenances]
    if len(set(map(len, rows))) > 1:
        rows = [each.mean(axis=0, keepdims=True) for each in rows]
    return np.stack(rows, axis=1)


def _select(logits: Floats, labels: metrics.Ints, model: Model) -> Floats:
    """Forward selection with replacement on the calibrated log loss (Caruana et al. 2004)."""

    def loss(counts: Floats) -> float:
        used = counts > 0
        fused = fuse(logits[:, used], counts[used], model.spec.fusion)
        return metrics.log_loss(labels, soften(fused, fit_temperature(fused, labels)))

    one_more = np.eye(len(model.spec.members))
    rounds = [np.zeros(len(one_more))]
    for _ in range(SELECTION_ROUNDS):
        rounds.append(min(rounds[-1] + one_more, key=loss))
    best = min(rounds[1:], key=loss)
    return best / best.sum()
