"""The rows of a comparison: each system that is named, with each value of the swept settings."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from soundscene.errors import UsageError, suggestion
from soundscene.systems import (
    PAPER_TABLES,
    Ensemble,
    System,
    SystemLike,
    has_setting,
    load_system,
    members_of,
    parse_settings,
    with_settings,
)

Sweep = Mapping[str, Sequence[Any]]

_QUOTED_OR_MARK = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|[\[\]{},]""")


class Candidate(NamedTuple):
    name: str  # the system's, and then its swept settings
    system: System | Ensemble
    settings: dict[str, Any]  # the swept ones
    max_folds: float  # infinite for all of them


def list_candidates(
    systems: Sequence[SystemLike],
    settings: Mapping[str, Any],
    sweep: Sweep,
    max_folds: Mapping[str, int],
) -> list[Candidate]:
    chosen = with_settings([load_system(system) for system in _expanded(systems)], settings)
    if not chosen:
        raise UsageError("Name at least one system to compare.")
    name, count = Counter(system.name for system in chosen).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{count} of the systems are called {name}. Rename their files.")
    for key, values in sweep.items():
        _check_sweep(key, values, settings)
        with_settings(chosen, {key: values[0]})  # Raises unless one of them has the setting.
    limits = _fold_limits(max_folds, [system.name for system in chosen])
    return [
        Candidate(_name(system, swept), changed, swept, limits.get(system.name, math.inf))
        for system in chosen
        for swept in _combinations(system, sweep)
        for changed in with_settings([system], swept)
    ]


def parse_sweep(assignments: Iterable[str]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The `KEY=VALUE` and the `KEY=A,B` among these. A comma in brackets or quotes parts none."""
    by_key: dict[str, list[Any]] = {}
    for assignment in assignments:
        [key] = parse_settings([assignment])
        texts = _split_values(assignment.partition("=")[2])
        by_key[key] = [parse_settings([f"{key}={text}"])[key] for text in texts]
    settings = {key: values[0] for key, values in by_key.items() if len(values) == 1}
    return settings, {key: values for key, values in by_key.items() if key not in settings}


def _split_values(text: str) -> Iterator[str]:
    depth = start = 0
    for mark in _QUOTED_OR_MARK.finditer(text):
        depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
        if mark[0] == "," and not depth:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]


def _expanded(systems: Sequence[SystemLike]) -> list[SystemLike]:
    """With a paper's systems in place of its name, and each only once."""
    listed: list[SystemLike] = []
    for system in [systems] if isinstance(systems, str | os.PathLike) else systems:
        whole_table = PAPER_TABLES.get(system) if isinstance(system, str) else None
        listed += [each for each in whole_table or [system] if each not in listed]
    return listed


def _check_sweep(key: str, values: Sequence[Any], settings: Mapping[str, Any]) -> None:
    if not isinstance(values, Sequence) or isinstance(values, str) or not values:
        raise UsageError(f"The sweep of {key} needs a list of values, not {values!r}.")
    if twice := [value for at, value in enumerate(values) if value in values[:at]]:
        raise UsageError(f"The sweep of {key} has {twice[0]} twice. Remove one.")
    if any(f".{key}".endswith(f".{other}") or other.endswith(f".{key}") for other in settings):
        raise UsageError(f"{key} is both set to one value and swept. Leave out one of the two.")


def _combinations(system: System | Ensemble, sweep: Sweep) -> list[dict[str, Any]]:
    """A system that has none of the settings gets one row."""
    keys = [key for key in sweep if any(has_setting(type(m), key) for m in members_of(system))]
    return [dict(zip(keys, values, strict=True)) for values in product(*(sweep[k] for k in keys))]


def _name(system: System | Ensemble, swept: Mapping[str, Any]) -> str:
    texts = (json.dumps(v, separators=(",", ":"), default=str) for v in swept.values())
    pairs = (f"{key}={text}".replace('"', "") for key, text in zip(swept, texts, strict=True))
    return " ".join([system.name, *pairs])


def _fold_limits(max_folds: Mapping[str, int], names: Sequence[str]) -> dict[str, int]:
    """By the name of the system, which may be given as it was in the list of systems."""
    limits = {}
    for given, most in max_folds.items():
        if most < 1:
            raise UsageError(f"--max-folds must give {given} at least 1 fold, not {most}.")
        for each in _expanded([given]):
            name = load_system(each).name if str(each).lower().endswith(".toml") else str(each)
            if name not in names:
                raise UsageError(
                    f"--max-folds names {name}, which is not compared. {suggestion(name, names)}"
                )
            limits[name] = most
    return limits
