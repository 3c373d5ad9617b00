"""Keep the classes of a starting point that the new data has no example of.

A network remembers what its last layer was given for some examples of each class. Going on from
it, only that layer learns, and it must keep scoring those as it did.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

ROWS_PER_CLASS = 32
REHEARSAL_WEIGHT = 4.0
# On the square of the layer's change; without a memory, that alone must hold it.
STIFFNESS, STIFFNESS_ALONE = 0.02, 0.3


class Memory(NamedTuple):
    inputs: Tensor  # (rows, width) of the last layer
    logits: Tensor  # (rows, classes)

    @classmethod
    @torch.no_grad()
    def record(cls, network: nn.Module, layer: nn.Linear, batches: Iterable[Tensor]) -> Self:
        given: list[Tensor] = []
        inputs, logits = [], []
        with layer.register_forward_pre_hook(lambda _, arguments: given.append(arguments[0])):
            for planes in batches:
                logits.append(network(planes)[0].cpu())
                # A network may score pieces of an example, and average.
                inputs.append(given.pop().reshape(len(planes), -1, layer.in_features).mean(1).cpu())
        return cls(torch.cat(inputs), torch.cat(logits))

    @classmethod
    def stored_in(cls, tensors: Mapping[str, Tensor]) -> Self | None:
        if "memory.inputs" not in tensors:
            return None
        return cls(*(tensors[f"memory.{name}"].float() for name in cls._fields))

    def tensors(self) -> dict[str, Tensor]:
        """The last `ROWS_PER_CLASS` rows that each class wins, to store."""
        winners = self.logits.argmax(1)
        kept = torch.cat([(winners == c).nonzero()[-ROWS_PER_CLASS:, 0] for c in winners.unique()])
        return {f"memory.{name}": values[kept].half() for name, values in self._asdict().items()}

    def plus(self, other: "Memory") -> "Memory":
        return Memory(*map(torch.cat, zip(self, other, strict=True)))


class Rehearsal:
    def __init__(
        self, network: nn.Module, layer: nn.Module, memory: Memory | None, present: Sequence[bool]
    ) -> None:
        """Freezes all of `network`, which is on its device, but the weights of `layer`."""
        network.requires_grad_(False)
        weight = max(layer.parameters(), key=torch.numel)
        self._weight, self._start = weight.requires_grad_(), weight.detach().clone()
        self._memory = memory and Memory(*(values.to(weight.device) for values in memory))
        self._absent = ~torch.tensor(present, device=weight.device)

    def loss(self) -> Tensor:
        moved = (self._weight - self._start).square().sum()
        if self._memory is None:
            return STIFFNESS_ALONE * moved
        forgetting = functional.cross_entropy(self._logits(), self._memory.logits.softmax(1))
        return STIFFNESS * moved + REHEARSAL_WEIGHT * forgetting

    @torch.no_grad()
    def hold_absent_rows(self) -> None:
        self._weight[self._absent] = self._start[self._absent]

    @torch.no_grad()
    def memory(self) -> Memory | None:
        """As the network scores it now."""
        return self._memory and Memory(self._memory.inputs.cpu(), self._logits().cpu())

    def _logits(self) -> Tensor:
        assert self._memory
        return self._memory.logits + self._memory.inputs @ (self._weight - self._start).T
