"""Join trained models into an ensemble."""

import logging
from collections.abc import Sequence

from soundscene.cache import Cache
from soundscene.datasets import Data, Relabel, load_dataset
from soundscene.errors import UsageError
from soundscene.evaluation.tuning import calibrate_on, mean_calibration, validation_clips
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, check_destination, join, load
from soundscene.systems import Fusion

log = logging.getLogger(__name__)


def ensemble(
    models: Sequence[ModelLike],
    out: PathLike,
    *,
    fusion: Fusion = "mean",
    weights: Sequence[float] | None = None,
    data: Data | None = None,
    select: bool = False,
    relabel: Relabel | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Join models with the same classes. Their front ends may differ.

    With `data`, the ensemble is calibrated on the clips that every member held out, and
    `select` chooses members and weights on the same clips.
    """
    check_destination(out, overwrite=overwrite)
    if not models or not isinstance(models, Sequence) or isinstance(models, str):
        raise UsageError("An ensemble needs a list of models to join.")
    if select and data is None:
        raise UsageError("--select needs validation clips to choose on. Give --data.")
    if select and weights is not None:
        raise UsageError("--select chooses the weights itself. Leave out --weights.")
    loaded = [load(model, threads=threads) for model in models]
    weights = [1.0] * len(loaded) if weights is None else weights
    joined = join(loaded, weights=weights, fusion=fusion)
    if data is None:
        log.info("The ensemble has its models' mean calibration. --data would fit its own.")
        joined = joined.changed(calibration=mean_calibration(loaded, weights))
    else:
        clips = validation_clips(joined, load_dataset(data, relabel=relabel), remembered=True)
        with Cache().trimmed_after():
            joined = calibrate_on(joined, clips, select=select)
    return joined.save(out, overwrite=overwrite)
