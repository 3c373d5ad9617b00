"""Which system a call of `train` means."""

import logging
from collections.abc import Mapping
from typing import Any

from soundscene.errors import UsageError
from soundscene.model import Model
from soundscene.systems import (
    Ensemble,
    HeadSystem,
    System,
    SystemLike,
    has_setting,
    load_system,
    members_of,
    system_from_table,
)
from soundscene.training.heads.default import DEFAULT, WITHOUT_DOWNLOAD, default_head
from soundscene.training.processes import process_counts

log = logging.getLogger(__name__)

DEFAULT_NETWORK = "compact"


def choose_system(
    system: SystemLike | None,
    settings: Mapping[str, Any],
    init: Model | None,
    device: str,
    recorded: str | None,
) -> System | Ensemble:
    """`recorded` is what an unfinished run into the same folder had chosen."""
    if init and len(init.spec.members) > 1:
        raise UsageError("--init starts from one member, not an ensemble. Use --teacher.")
    if init and "weights" not in init.files[0]:
        raise UsageError(f"{init.folder} has no weights to start from. Use --teacher.")
    system = system or (_system_of(init) if init else _default(settings, device, recorded))
    chosen = load_system(system, settings)
    if init:
        first, *others = members_of(chosen)
        before = init.spec.members[0].origin.system
        if others:
            raise UsageError("--init starts one member, not an ensemble. Use --teacher.")
        if _encoders(first.recipe) != _encoders(before):
            raise UsageError(
                f"{init.folder} has another network or other encoders than {chosen.name}, so "
                "--init cannot start from it. Leave out --system, or use --teacher."
            )
    return chosen


def _default(settings: Mapping[str, Any], device: str, recorded: str | None) -> str:
    for_a_network = device in ("cuda", "mps") or process_counts()[0] > 1
    if for_a_network or not all(has_setting(HeadSystem, key) for key in settings):
        return DEFAULT_NETWORK
    if recorded in (DEFAULT, WITHOUT_DOWNLOAD):
        log.info("Carrying on with %s, as the unfinished run began.", recorded)
        return str(recorded)
    return default_head(settings).name


def _encoders(recipe: Mapping[str, Any]) -> object:
    return recipe.get("head", {}).get("encoders")


def _system_of(model: Model) -> System:
    member = model.spec.members[0]
    try:
        system = system_from_table({**member.origin.system, "name": member.name}, member.name)
    except UsageError as error:
        raise UsageError(
            f"{model.folder} has a recipe that is not known. Give --system."
        ) from error
    if system.own_code:
        raise UsageError(
            f"{model.folder} names code of its own ({system.own_code[0]}), which is never run "
            "from a model folder. If you trust it, give its system file with --system."
        )
    return system
