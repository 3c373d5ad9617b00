"""A system is data: one TOML file with its planes, network, augmentation and schedule."""

from soundscene.systems.catalogue import (
    DEFAULT_SYSTEM,
    SystemLike,
    as_toml,
    list_systems,
    load_system,
    parse_settings,
    system_names,
)
from soundscene.systems.papers import CHALLENGE_BASELINES, PAPER_TABLES
from soundscene.systems.schema import Ensemble, Fusion, System, members_of

__all__ = [
    "CHALLENGE_BASELINES",
    "DEFAULT_SYSTEM",
    "PAPER_TABLES",
    "Ensemble",
    "Fusion",
    "System",
    "SystemLike",
    "as_toml",
    "list_systems",
    "load_system",
    "members_of",
    "parse_settings",
    "system_names",
]
