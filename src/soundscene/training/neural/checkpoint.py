"""The state of a run between two epochs, so that it can carry on after a kill."""

import io
import logging
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from soundscene.checksums import verified, with_checksum
from soundscene.files import new_file
from soundscene.model.spec import Epoch

log = logging.getLogger(__name__)


class TrainingState(NamedTuple):
    history: list[Epoch]
    seconds: float
    kept_weights: dict[str, Tensor]


def save(
    path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, done: TrainingState
) -> None:
    buffer = io.BytesIO()
    history = [epoch.model_dump() for epoch in done.history]
    torch.save([network.state_dict(), optimizer.state_dict(), history, *done[1:]], buffer)
    with new_file(path, overwrite=True) as draft:
        draft.write_bytes(with_checksum(buffer.getvalue(), path.name))


def restore(
    path: Path, network: nn.Module, optimizer: torch.optim.Optimizer
) -> TrainingState | None:
    if not path.exists():
        return None
    state = verified(memoryview(path.read_bytes()), path.name)
    if state is None:
        log.warning("The saved state of this run is damaged, so it starts from the beginning.")
        return None
    weights, moments, history, seconds, kept_weights = torch.load(
        io.BytesIO(state), map_location="cpu", weights_only=True
    )
    network.load_state_dict(weights)
    optimizer.load_state_dict(moments)
    return TrainingState([Epoch(**epoch) for epoch in history], seconds, kept_weights)
