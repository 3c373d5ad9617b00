"""Where the files that a table names lie on this machine."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger(__name__)

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")


def absolute_paths(names: Sequence[str], root: Path) -> list[str]:
    """Resolve names, written with forward slashes, against `root`: one look-up for each folder."""
    examples = {name[: name.rfind("/") + 1]: name for name in names}
    folders = {folder: root / folder for folder in examples}
    if list(examples) == [""] and not os.path.exists(root / names[0]):
        folders[""] = root / "audio" if os.path.exists(root / "audio" / names[0]) else root
    folders |= _moved_from_windows(examples, root)
    real = {folder: os.path.join(os.path.realpath(path), "") for folder, path in folders.items()}
    return [real[name[: (cut := name.rfind("/") + 1)]] + name[cut:] for name in names]


def _moved_from_windows(examples: dict[str, str], root: Path) -> dict[str, Path]:
    """Find `C:/field/park/` as `park/` beside a table that was copied along with its audio."""
    moved: dict[str, Path] = {}
    for folder, name in examples.items():
        if _WINDOWS_ROOT.match(folder) and not os.path.isdir(folder):
            *parts, file = name.lstrip("/").split("/")
            tails = (root.joinpath(*parts[skip:]) for skip in range(1, len(parts) + 1))
            if found := next((tail for tail in tails if os.path.exists(tail / file)), None):
                moved[folder] = found
    if len(set(moved.values())) < len(moved):
        return {}  # recorders reuse file names, so two folders must never become one
    if moved:
        log.info("%s is not on this machine: took it to be %s.", *next(iter(moved.items())))
    return moved
