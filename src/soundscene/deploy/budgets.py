"""The size limits of DCASE Task 1, each counted by its own year's rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from soundscene.deploy.layers import UNCOUNTABLE, Layer, Stored
from soundscene.errors import UsageError, suggestion

Count = Callable[[Layer], int]


@dataclass(frozen=True)
class Limit:
    what: str
    used: int
    allowed: int

    @property
    def over(self) -> int:
        return max(self.used - self.allowed, 0)


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    limits: list[Limit]
    advice: str = ""  # if it has not passed

    @property
    def failures(self) -> list[str]:
        faults = [
            f"Over the {self.name} budget by {limit.over:,} {limit.what}: "
            f"{limit.used:,}, where {limit.allowed:,} are allowed."
            for limit in self.limits
            if limit.over
        ]
        return [*faults, self.advice] if self.advice else faults


def _each(count: Callable[[Stored], int]) -> Count:
    return lambda layer: sum(map(count, layer.stored))


def _nonzero_bytes(tensor: Stored) -> int:
    return tensor.bytes * tensor.nonzero // max(tensor.values, 1)


_MACS = ("MACs for one second", lambda layer: layer.macs, 30_000_000)

BUDGETS: dict[str, list[tuple[str, Count, int]]] = {
    "dcase2020": [
        (
            "bytes of non-zero parameters without BatchNorm",
            _each(lambda tensor: _nonzero_bytes(tensor) * (tensor.kind != "batch_norm")),
            512_000,
        )
    ],
    "dcase2021": [("bytes of non-zero parameters", _each(_nonzero_bytes), 128_000)],
    "dcase2022": [
        ("parameters", lambda layer: layer.parameters, 128_000),
        (
            "weights that are not int8",
            _each(lambda t: t.values * (t.kind == "weight" and t.bytes > t.values)),
            0,
        ),
        _MACS,
    ],
    "dcase2024": [("bytes of parameters", lambda layer: layer.bytes, 128_000), _MACS],
}
BUDGETS["dcase2025"] = BUDGETS["dcase2024"]


def check_budget_name(name: str | None) -> None:
    if name is not None and name not in BUDGETS:
        raise UsageError(f"There is no budget {name}. {suggestion(name, BUDGETS)}")


def judge(layers: Sequence[Layer], name: str, *, advice: str = "") -> Verdict:
    if hidden := sorted({layer.operator for layer in layers} & UNCOUNTABLE):
        raise UsageError(
            f"The network uses {' and '.join(hidden)}, whose cost cannot be counted, so it cannot "
            "be held to a budget. Build it from convolutions and matrix products."
        )
    limits = [Limit(what, sum(map(count, layers)), most) for what, count, most in BUDGETS[name]]
    passed = not any(limit.over for limit in limits)
    return Verdict(name, passed, limits, "" if passed else advice)
