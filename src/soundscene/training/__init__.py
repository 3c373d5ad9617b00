"""Training. Only this package imports PyTorch, and only once the request has been checked."""

import operator
import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from soundscene.datasets import Clip, Data, Relabel, load_dataset, spelled_like, training_clips
from soundscene.errors import UsageError
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, check_destination, load
from soundscene.systems import DEFAULT_SYSTEM, Ensemble, System, SystemLike, load_system, members_of
from soundscene.training.cache import FeatureCache
from soundscene.training.job import TrainOn
from soundscene.training.order import Order
from soundscene.training.preparation import prepare, window_for
from soundscene.training.workshop import workshop_of


def train(
    data: Data,
    out: PathLike,
    *,
    system: SystemLike | None = None,
    epochs: int | None = None,
    seed: int = 0,
    fold: int | None = None,
    train_on: TrainOn | None = None,
    settings: Mapping[str, Any] | None = None,
    init: ModelLike | None = None,
    teacher: ModelLike | None = None,
    relabel: Relabel | None = None,
    skip_unreadable: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    keep_finished: bool = False,
) -> Model:
    """Train `system` on `data`, and write the model folder `out`.

    `system` is a name or a TOML file; the default is `compact`, or the system of `init`.
    `settings` change it, as in `{"training.batch_size": 16}`. After an interruption the same call
    carries on. With `keep_finished`, a model that this same call wrote before is simply returned.
    """
    require_torch()
    out = Path(out)
    # Whether a model at `out` is this run's own can only be told once the data has been read.
    may_be_ours = keep_finished or os.path.exists(workshop_of(out))
    check_destination(out, overwrite=overwrite or may_be_ours)
    start = None if init is None else load(init, threads=threads)
    changes = {**(settings or {}), **({} if epochs is None else {"training.epochs": epochs})}
    chosen = load_system(system or (_system_of(start) if start else DEFAULT_SYSTEM), changes)
    retrain = all(member.training.retrain for member in members_of(chosen))
    train_on = train_on or ("train+validation" if retrain else "train")
    manifest = load_dataset(data, relabel=relabel)
    tutor = None if teacher is None else load(teacher, threads=threads)
    if earlier := tutor or start:
        manifest = spelled_like(manifest, earlier.classes)
    side = training_clips(manifest, fold=fold)
    order = Order(
        system=chosen,
        out=out,
        training_side=side,
        clips=training_clips(manifest, fold=fold, everything=True) if train_on == "all" else side,
        seed=operator.index(seed),
        train_on=train_on,
        init=start,
        teacher=tutor,
        skip_unreadable=skip_unreadable,
        threads=threads,
        scheduler=scheduler,
        overwrite=overwrite,
        keep_finished=keep_finished,
    )
    cache = FeatureCache()

    from soundscene.training.hardware import launch
    from soundscene.training.run import Run

    try:
        with launch(device, threads) as fabric:
            return Run(order, fabric, cache).complete()
    finally:
        cache.trim()


def prepare_features(
    clips: Sequence[Clip],
    systems: Sequence[System | Ensemble],
    *,
    skip_unreadable: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Fill the cache for several systems at once: they share the decoding, STFTs and HPSS."""
    members = [member for system in systems for member in members_of(system)]
    planes = [plane for member in members for plane in member.front_end.planes]
    prepare(
        clips,
        window_for(members, clips),
        planes,
        FeatureCache(),
        skip_unreadable=skip_unreadable,
        threads=threads,
        scheduler=scheduler,
    )


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("lightning_fabric")):
        raise UsageError(
            "Training needs PyTorch, which soundscene[train] adds. "
            'In the soundscene folder, run: pip install ".[train]"'
        )


def _system_of(model: Model) -> System:
    member = model.spec.members[0]
    try:
        system = System.model_validate({**member.origin.system, "name": member.name})
    except ValidationError as error:
        raise UsageError(
            f"{model.folder} has a recipe that is not known. Give --system."
        ) from error
    if ":" in system.network.name:
        raise UsageError(
            f"{model.folder} names code of its own ({system.network.name}), which is never run "
            "from a model folder. If you trust it, give its system file with --system."
        )
    return system
