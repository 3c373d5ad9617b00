"""Start a network from an earlier model's weights."""

from collections.abc import Sequence

import torch
from safetensors.torch import load as load_tensors
from torch import Tensor, nn

from soundscene.errors import UsageError
from soundscene.model import Model
from soundscene.systems import NetworkSystem
from soundscene.training.networks import Classifier, build_network
from soundscene.training.neural.rehearsal import Memory


def start_from(
    network: Classifier, system: NetworkSystem, classes: Sequence[str], earlier: Model
) -> Memory | None:
    """Copy `earlier`'s weights, and return its memory for these classes."""
    before = load_tensors(earlier.files[0]["weights"])
    by_class = _tensors_by_class(network, system, len(classes))

    def rearranged(rows: Tensor) -> Tensor:
        """A known class keeps its own row, and a new one starts at their mean."""
        known = dict(zip(earlier.classes, rows, strict=True))
        return torch.stack([known.get(name, rows.mean(dim=0)) for name in classes])

    for name, values in network.state_dict().items():
        shape = (len(earlier.classes), *values.shape[1:]) if name in by_class else values.shape
        if name not in before or before[name].shape != shape:
            raise UsageError(
                f"{earlier.folder} has another network or front end than {system.name}, so "
                "--init cannot start from it. Leave out --system, or use --teacher."
            )
        values.copy_(rearranged(before[name]) if name in by_class else before[name])
    memory = Memory.stored_in(before)
    return memory and memory._replace(logits=rearranged(memory.logits.T).T)


def last_layer(network: Classifier, system: NetworkSystem, classes: int) -> nn.Module:
    """The one with a row of weights for each class; of several, the widest."""
    state = network.state_dict()
    names = sorted(_tensors_by_class(network, system, classes))
    widest = max(names, key=lambda name: state[name].numel(), default="")
    return network.get_submodule(widest.rpartition(".")[0])


def _tensors_by_class(network: Classifier, system: NetworkSystem, classes: int) -> set[str]:
    """What changes shape with one class more has a row for each class."""
    with torch.random.fork_rng([]):
        wider = build_network(system, classes + 1).state_dict()
    return {name for name, x in network.state_dict().items() if x.shape != wider[name].shape}
