"""Train and evaluate several systems on the same splits and seeds."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from urllib.parse import quote

from soundscene.datasets import Data, Relabel, Submission, load_dataset
from soundscene.deploy import info
from soundscene.errors import UsageError
from soundscene.evaluation import Evaluation, evaluate, measure, paired_difference
from soundscene.evaluation.impulse_responses import read_impulse_responses
from soundscene.evaluation.partitions import HoldOut, Partition, partitions
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike
from soundscene.model.folder import read_spec
from soundscene.model.spec import TrainOn
from soundscene.parallel import Workers
from soundscene.reports.comparison import Comparison, PooledScores, Row
from soundscene.systems import CHALLENGE_BASELINES, SystemLike
from soundscene.training import prepare_features, train
from soundscene.training.table_teacher import load_teacher
from soundscene.workflows.candidates import Candidate, list_candidates

log = logging.getLogger(__name__)

TABLE_TEACHER = (
    "A table of scores does not say which clips its model was trained on. If any of them were "
    "tested here, these figures are optimistic."
)


class Trial(NamedTuple):
    seed: int
    partition: Partition
    folder: Path
    evaluation: Evaluation


Trials = Mapping[str, Sequence[Trial]]  # by candidate


def compare(
    data: Data,
    systems: Sequence[SystemLike],
    out: PathLike,
    *,
    fold: int | None = None,
    hold_out: HoldOut | None = None,
    max_folds: Mapping[str, int] | None = None,
    seeds: int = 1,
    impulse_responses: PathLike | None = None,
    epochs: int | None = None,
    train_on: TrainOn | None = None,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    teacher: ModelLike | None = None,
    subset: PathLike | None = None,
    relabel: Relabel | None = None,
    skip_unreadable: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Use `fold`, else the dataset's split, else each of its folds, else four folds by location.

    A paper's name, such as `mars-2019`, stands for its whole table. `hold_out` tests each city or
    device on models trained without it. `max_folds` gives slow systems only the first folds, as in
    `{"mars-type2-mono": 1}`. `sweep` gives a row to each value, as in `{"batch_size": [16, 32]}`.
    With `impulse_responses`, each model is also tested through those. The models stay in `out`,
    and the same call carries on from those that are finished.
    """
    if seeds < 1:
        raise UsageError(f"--seeds must be at least 1, not {seeds}.")
    if train_on == "all":
        raise UsageError("--train-on all leaves nothing to compare on. Use train+validation.")
    changes = {**(settings or {}), **({} if epochs is None else {"training.epochs": epochs})}
    candidates = list_candidates(systems, changes, sweep or {}, max_folds or {})
    if impulse_responses is not None:
        read_impulse_responses(impulse_responses)  # A fault must not wait for the first training.
    manifest = load_dataset(data, relabel=relabel)
    parts, folds = partitions(manifest, fold, hold_out)
    loaded_teacher = load_teacher(teacher, relabel, threads)
    notes = _check_teacher(loaded_teacher, parts)
    if subset is None:
        prepare_features(
            parts[0].training,
            [each.system for each in candidates],
            skip_unreadable=skip_unreadable,
            workers=Workers(threads, scheduler),
        )

    clean: dict[str, list[Trial]] = defaultdict(list)
    convolved: dict[str, list[Trial]] = defaultdict(list)
    for seed, part, candidate in product(range(seeds), parts, candidates):
        if part.turn >= candidate.max_folds:
            continue
        folder = Path(out, _folder_name(f"{part.name}-seed-{seed}"), _folder_name(candidate.name))
        model = train(
            part.manifest,
            folder,
            system=candidate.system,
            seed=seed,
            fold=part.fold,
            train_on=train_on,
            teacher=loaded_teacher,
            subset=subset,
            skip_unreadable=skip_unreadable,
            device=device,
            threads=threads,
            scheduler=scheduler,
            overwrite=overwrite,
            keep_finished=True,
        )
        test = partial(evaluate, model, part.manifest, fold=part.fold, seed=seed)
        clean[candidate.name].append(Trial(seed, part, folder, result := test()))
        log.info("%s, %s, seed %d: %.1f%%", candidate.name, part.name, seed, 100 * result.accuracy)
        if impulse_responses is not None:
            result = test(impulse_responses=impulse_responses)
            convolved[candidate.name].append(Trial(seed, part, folder, result))

    official = manifest.official if not (folds or hold_out or subset) else None
    evaluations = [trial.evaluation for trials in clean.values() for trial in trials]
    figures, convolved_figures = _figures(clean), _figures(convolved) if convolved else {}
    return Comparison(
        rows=[
            _row(c, clean[c.name], figures[c.name], convolved_figures.get(c.name), official)
            for c in candidates
        ],
        folds=folds,
        hold_out=hold_out,
        training_clips={} if subset else _training_clips(parts),
        seeds=seeds,
        challenge_baseline=CHALLENGE_BASELINES.get(official or ""),
        notes=notes + list(dict.fromkeys(note for e in evaluations for note in e.notes)),
        failed=list(dict.fromkeys(fault for e in evaluations for fault in e.failed)),
    )


def _check_teacher(teacher: Model | Submission | None, parts: Sequence[Partition]) -> list[str]:
    """Refuse one that would pass the test clips' labels on. Returns a note if it cannot be told."""
    if teacher is None:
        return []
    if isinstance(teacher, Submission):
        return [TABLE_TEACHER]
    seen = teacher.provenance.in_any_way
    for part in parts:
        if leaked := len(part.test) - len(seen.unseen(part.test)):
            raise UsageError(
                f"The teacher was trained on {leaked} test clips of {part.name}, or on their "
                "locations, and would pass them on. Use a teacher trained on other recordings, or "
                "train it with --fold K and compare with the same --fold K."
            )
    return []


def _folder_name(name: str) -> str:
    """Cities, devices and swept values may hold what a file name cannot."""
    return "".join(c if c.isalnum() else quote(c, safe=" =,+()") for c in name)


def _training_clips(parts: Sequence[Partition]) -> dict[str, int]:
    counts = defaultdict(list)
    for part in parts:
        if part.group:
            counts[part.group].append(len(part.training))
    return {group: round(fmean(each)) for group, each in sorted(counts.items())}


def _folds(trials: Sequence[Trial]) -> int:
    return len({trial.partition.turn for trial in trials})


def _figures(trials: Trials) -> dict[str, PooledScores]:
    by_seed = {name: _by_seed(each) for name, each in trials.items()}
    pooled = {
        name: measure([o for e in each for o in e.outcomes]) for name, each in by_seed.items()
    }
    # One that had fewer folds may only have had the easy ones.
    best = max(trials, key=lambda name: (_folds(trials[name]), pooled[name].accuracy))

    def of(name: str) -> PooledScores:
        overall = pooled[name]
        difference, interval = paired_difference(by_seed[name], by_seed[best])
        return PooledScores(
            accuracy=overall.accuracy,
            interval=overall.interval(),
            best=best,
            difference=difference,
            difference_interval=None if name == best else interval,
            clips=by_seed[name][0].clips,
            accuracy_by_seed=[evaluation.accuracy for evaluation in by_seed[name]],
            log_loss=overall.log_loss,
            calibration_error=overall.calibration_error,
            by_class=overall.by_class,
            by_device=overall.by_device,
            by_city=overall.by_city,
        )

    return {name: of(name) for name in trials}


def _by_seed(trials: Sequence[Trial]) -> list[Evaluation]:
    """Each is pooled over the partitions."""
    seeds = sorted({trial.seed for trial in trials})
    return [
        measure([o for t in trials if t.seed == s for o in t.evaluation.outcomes]) for s in seeds
    ]


def _row(
    candidate: Candidate,
    trials: Sequence[Trial],
    figures: PooledScores,
    convolved: PooledScores | None,
    official: str | None,
) -> Row:
    costs, published = info(trials[0].folder, latency=False), candidate.system.published
    specs = [read_spec(trial.folder) for trial in trials]
    return Row(
        **vars(figures),
        system=candidate.name,
        settings=candidate.settings,
        folds=_folds(trials),
        convolved=convolved,
        parameters=costs.parameters,
        parameter_bytes=costs.parameter_bytes,
        macs_per_second=costs.macs_per_second,
        training_seconds=fmean(sum(m.origin.seconds for m in spec.members) for spec in specs),
        published=published.accuracy if published and published.dataset == official else None,
    )
