"""A system is data: one TOML file with its encoders and head, or its network and recipe."""

from soundscene.systems.catalogue import (
    SystemLike,
    as_toml,
    has_setting,
    list_systems,
    load_system,
    parse_settings,
    system_from_table,
    system_names,
    with_settings,
)
from soundscene.systems.papers import CHALLENGE_BASELINES, PAPER_TABLES
from soundscene.systems.schema import (
    Ensemble,
    Fusion,
    HeadSystem,
    NetworkSystem,
    System,
    members_of,
)

__all__ = [
    "CHALLENGE_BASELINES",
    "PAPER_TABLES",
    "Ensemble",
    "Fusion",
    "HeadSystem",
    "NetworkSystem",
    "System",
    "SystemLike",
    "as_toml",
    "has_setting",
    "list_systems",
    "load_system",
    "members_of",
    "parse_settings",
    "system_from_table",
    "system_names",
    "with_settings",
]
