"""Train and evaluate several systems on the same splits and seeds."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from soundscene.datasets import Data, Manifest, Relabel, load_dataset, training_clips, with_folds
from soundscene.deploy import info
from soundscene.errors import UsageError
from soundscene.evaluation import Evaluation, evaluate, measure
from soundscene.files import PathLike
from soundscene.model.folder import read_spec
from soundscene.model.spec import TrainOn
from soundscene.reports.comparison import Comparison, Row
from soundscene.systems import (
    CHALLENGE_BASELINES,
    PAPER_TABLES,
    Ensemble,
    System,
    SystemLike,
    load_system,
    with_settings,
)
from soundscene.training import prepare_features, train

log = logging.getLogger(__name__)

Trial = tuple[int, Path, Evaluation]  # seed, model folder, result


def compare(
    data: Data,
    systems: Sequence[SystemLike],
    out: PathLike,
    *,
    fold: int | None = None,
    seeds: int = 1,
    epochs: int | None = None,
    train_on: TrainOn | None = None,
    settings: Mapping[str, Any] | None = None,
    relabel: Relabel | None = None,
    skip_unreadable: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Use `fold`, else the dataset's split, else each of its folds, else four folds by location.

    A paper's name, such as `mars-2019`, stands for its whole table. The models stay in `out`, and
    the same call carries on from those that are finished.
    """
    if seeds < 1:
        raise UsageError(f"--seeds must be at least 1, not {seeds}.")
    if train_on == "all":
        raise UsageError("--train-on all leaves nothing to compare on. Use train+validation.")
    changes = {**(settings or {}), **({} if epochs is None else {"training.epochs": epochs})}
    chosen = _systems(systems, changes)
    manifest, folds = _splits(load_dataset(data, relabel=relabel), fold)
    work: dict[str, Any] = {
        "skip_unreadable": skip_unreadable,
        "threads": threads,
        "scheduler": scheduler,
    }
    prepare_features(training_clips(manifest, fold=folds[0]), chosen, **work)

    trials: dict[str, list[Trial]] = {system.name: [] for system in chosen}
    for seed, held_out, system in product(range(seeds), folds, chosen):
        split = "split" if held_out is None else f"fold-{held_out}"
        folder = Path(out, f"{split}-seed-{seed}", system.name)
        model = train(
            manifest,
            folder,
            system=system,
            seed=seed,
            fold=held_out,
            train_on=train_on,
            device=device,
            overwrite=overwrite,
            keep_finished=True,
            **work,
        )
        evaluation = evaluate(model, manifest, fold=held_out)
        log.info("%s, %s, seed %d: %.1f%%", system.name, split, seed, 100 * evaluation.accuracy)
        trials[system.name].append((seed, folder, evaluation))

    official = manifest.official if folds == [None] else None
    evaluations = [evaluation for runs in trials.values() for _, _, evaluation in runs]
    return Comparison(
        rows=[_row(system, trials[system.name], official) for system in chosen],
        folds=[number for number in folds if number is not None],
        seeds=seeds,
        challenge_baseline=CHALLENGE_BASELINES.get(official or ""),
        notes=list(dict.fromkeys(note for e in evaluations for note in e.notes)),
        failed=list(dict.fromkeys(fault for e in evaluations for fault in e.failed)),
    )


def _systems(systems: Sequence[SystemLike], settings: Mapping[str, Any]) -> list[System | Ensemble]:
    listed: list[SystemLike] = []
    for system in [systems] if isinstance(systems, str | os.PathLike) else systems:
        whole_table = PAPER_TABLES.get(system) if isinstance(system, str) else None
        listed += [each for each in whole_table or [system] if each not in listed]
    if not listed:
        raise UsageError("Name at least one system to compare.")
    chosen = with_settings([load_system(system) for system in listed], settings)
    name, count = Counter(system.name for system in chosen).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{count} of the systems are called {name}. Rename their files.")
    return chosen


def _splits(manifest: Manifest, fold: int | None) -> tuple[Manifest, list[int | None]]:
    if fold is None and any(clip.split == "test" for clip in manifest.clips):
        return manifest, [None]
    if not manifest.folds:
        manifest = with_folds(manifest)
    return manifest, [*manifest.folds] if fold is None else [fold]


def _row(system: System | Ensemble, trials: Sequence[Trial], official: str | None) -> Row:
    def pooled(seeds: Sequence[int]) -> Evaluation:
        return measure([o for seed, _, e in trials if seed in seeds for o in e.outcomes])

    seeds = sorted({seed for seed, _, _ in trials})
    overall, costs = pooled(seeds), info(trials[0][1], latency=False)
    specs = [read_spec(folder) for _, folder, _ in trials]
    published = system.published
    return Row(
        system=system.name,
        accuracy=overall.accuracy,
        interval=overall.interval(),
        accuracy_by_seed=[pooled([seed]).accuracy for seed in seeds],
        log_loss=overall.log_loss,
        calibration_error=overall.calibration_error,
        parameters=costs.parameters,
        parameter_bytes=costs.parameter_bytes,
        macs_per_second=costs.macs_per_second,
        training_seconds=fmean(sum(m.origin.seconds for m in spec.members) for spec in specs),
        published=published.accuracy if published and published.dataset == official else None,
        by_class=overall.by_class,
    )
