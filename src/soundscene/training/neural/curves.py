"""A run's figures as a table that grows with each epoch."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from lightning_fabric.loggers.csv_logs import CSVLogger

from soundscene.files import writing
from soundscene.model.spec import Epoch

log = logging.getLogger(__name__)

FILE = "metrics.csv"


def curve_writer(folder: Path) -> Callable[[Sequence[Epoch]], None]:
    """The function takes the whole history, and adds the epochs that the table lacks."""
    # A run that carries on may repeat its last epochs, so the table starts afresh.
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE).unlink(missing_ok=True)
    logger = CSVLogger(folder.parent, name=None, version=folder.name, flush_logs_every_n_steps=1)
    log.info("Its curves go to %s.", folder / FILE)
    written = 0

    def write(history: Sequence[Epoch]) -> None:
        nonlocal written
        with writing(folder):
            for number, epoch in enumerate(history[written:], written + 1):
                logger.log_metrics(epoch.model_dump(exclude_none=True), step=number)
        written = len(history)

    return write
