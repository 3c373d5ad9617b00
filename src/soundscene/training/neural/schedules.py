"""How long to train, at what learning rate, and which epoch to keep."""

import math
from collections.abc import Sequence

from soundscene.model.spec import Epoch
from soundscene.systems.schema import Training

MOST_EPOCHS = 200
FEWEST_EPOCHS = 10
WARM_UP_SHARE = 0.1


def epoch_count(settings: Training, hours: float) -> int:
    """A larger dataset gets more steps, but fewer passes."""
    if settings.epochs:
        return settings.epochs
    epochs = round(settings.epochs_for_one_hour * hours ** (-1 / 3))
    return min(max(epochs, FEWEST_EPOCHS), MOST_EPOCHS)


def learning_rate(
    settings: Training, epoch: float, epochs: int, history: Sequence[Epoch], steps: int = 1
) -> float:
    """The rate at `epoch`, counted from 0 with a fraction for the `steps` that each one has."""
    if settings.schedule == "plateau":
        return settings.learning_rate * 0.1 ** _slowdowns(history[: int(epoch)], settings)
    if settings.schedule == "sigmoid":
        # The paper's curve is for 100 epochs; any other number stretches it.
        position = int(epoch) * 100 / epochs
        return settings.learning_rate * (0.01 + 0.99 / (1 + math.exp(13 * (position - 30) / 60)))
    done, first, warm_up = epoch / epochs, 0.04, WARM_UP_SHARE
    if settings.schedule == "cosine":
        first, warm_up = 0.0, min(warm_up, settings.warm_up_steps / (epochs * steps))
    if done < warm_up:
        return settings.learning_rate * (first + (1 - first) * done / warm_up)
    falling = (done - warm_up) / (1 - warm_up)
    return settings.learning_rate * (1 + math.cos(math.pi * falling)) / 2


def should_stop(settings: Training, history: Sequence[Epoch]) -> bool:
    waits = _epochs_since_best(history)
    return bool(settings.stop_after and waits and waits[-1] >= settings.stop_after)


def kept_epoch(settings: Training, history: Sequence[Epoch]) -> int:
    """Counted from 1. The earliest of equals; the last when nothing was validated."""
    if settings.keep == "last" or history[-1].validation_loss is None:
        return len(history)
    if settings.keep == "best_loss":
        costs = [epoch.validation_loss or 0.0 for epoch in history]
    else:
        costs = [-(epoch.validation_accuracy or 0.0) for epoch in history]
    return costs.index(min(costs)) + 1


def _slowdowns(history: Sequence[Epoch], settings: Training) -> int:
    waits = _epochs_since_best(history)
    return sum(wait > 0 and wait % settings.slow_down_after == 0 for wait in waits)


def _epochs_since_best(history: Sequence[Epoch]) -> list[int]:
    best, waits = math.inf, [0]
    for epoch in history:
        if epoch.validation_loss is not None:
            waits.append(0 if epoch.validation_loss < best else waits[-1] + 1)
            best = min(best, epoch.validation_loss)
    return waits[1:]
