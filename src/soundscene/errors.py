"""Every error that a user can cause. Each message names the thing, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class SoundsceneError(Exception):
    """Something is wrong with the input, the settings or the surroundings."""


class UsageError(SoundsceneError):
    """An argument or a setting is wrong. The command line exits with 2."""


class AudioError(SoundsceneError):
    """A recording or an array cannot be heard."""


class DatasetError(SoundsceneError):
    """A dataset or a table cannot be used."""


class ModelError(SoundsceneError):
    """A model folder is missing, damaged or too new."""


def suggestion(mistyped: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them when none is near."""
    names = list(known)
    near = get_close_matches(mistyped, names, n=1)
    return f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(names)}."
