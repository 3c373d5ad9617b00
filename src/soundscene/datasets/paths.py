"""Where the files that a table names lie on this machine."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)

# Published sets keep their tables in a folder beside that of the audio.
TABLE_FOLDERS = ("meta", "metadata", "evaluation_setup")

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")
_ANY_ROOT = re.compile(r"[A-Za-z]:/|/")


def composed(name: str) -> str:
    """One form of `é`, which macOS stores as `e` and an accent."""
    return unicodedata.normalize("NFC", name)


def absolute_paths(names: Sequence[str], root: Path, *, any_system: bool = False) -> list[str]:
    """Resolve names, written with forward slashes, against `root`: one look-up for each folder.

    A missing Windows folder is looked for below `root`; with `any_system`, any absolute one is.
    """
    on_disk = _speller()
    examples = {name[: name.rfind("/") + 1]: name for name in names}
    if root.name.casefold() in TABLE_FOLDERS and not os.path.exists(on_disk(str(root / names[0]))):
        root = root.parent
    if list(examples) == [""] and not os.path.exists(on_disk(str(root / names[0]))):
        found = _files_below(root)
        names = [found.get(composed(name), name) for name in names]
        examples = {name[: name.rfind("/") + 1]: name for name in names}
    folders = {folder: root / folder for folder in examples}
    folders |= _moved(examples, root, _ANY_ROOT if any_system else _WINDOWS_ROOT, on_disk)
    real = {f: os.path.join(os.path.realpath(on_disk(str(at))), "") for f, at in folders.items()}
    paths = [real[name[: (cut := name.rfind("/") + 1)]] + name[cut:] for name in names]
    return paths if all(map(str.isascii, names)) else list(map(on_disk, paths))


def _speller() -> Callable[[str], str]:
    """A function from a path to the same with its accents encoded as they are on disk."""

    @cache
    def entries(folder: str) -> dict[str, str]:
        with suppress(OSError):
            return {composed(name): name for name in os.listdir(folder)}
        return {}

    def on_disk(path: str) -> str:
        folder, name = os.path.split(path)
        if not name or path.isascii() or os.path.lexists(path):
            return path
        folder = on_disk(folder)
        return os.path.join(folder, entries(folder).get(composed(name), name))

    return on_disk


def _files_below(root: Path) -> dict[str, str]:
    """Where each name lies: in `audio/`, else alone in a folder there or one beside it."""
    places = defaultdict(list)
    for pattern in ("*/*", "audio/*/*"):
        for path in root.glob(pattern):
            places[composed(path.name)].append(path.relative_to(root).as_posix())
    return {
        name: chosen[0]
        for name, found in places.items()
        if len(chosen := [path for path in found if os.path.dirname(path) == "audio"] or found) == 1
    }


def _moved(
    examples: dict[str, str], root: Path, foreign: re.Pattern[str], on_disk: Callable[[str], str]
) -> dict[str, Path]:
    """Find `C:/field/park/` as `park/` beside a table that was copied along with its audio."""
    moved: dict[str, Path] = {}
    for folder, name in examples.items():
        if foreign.match(folder) and not os.path.isdir(on_disk(folder.rstrip("/") or "/")):
            *parts, file = name.lstrip("/").split("/")
            tails = (root.joinpath(*parts[skip:]) for skip in range(1, len(parts) + 1))
            if found := next((t for t in tails if os.path.exists(on_disk(str(t / file)))), None):
                moved[folder] = found
    if len(set(moved.values())) < len(moved):
        return {}  # recorders reuse file names, so two folders must never become one
    if moved:
        log.info("%s is not on this machine: took it to be %s.", *next(iter(moved.items())))
    return moved
