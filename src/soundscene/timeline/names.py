"""Names for recordings that say nothing of whose machine they were on."""

import getpass
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from soundscene.files import PathLike, below_one_folder, relative_path

# Each folder in one of these is named after a user.
USERS_FOLDERS = ("/home", "/users", "/media", "/run/media", "/var/home")


def user_names() -> set[str]:
    """What the person who runs this is called in paths."""
    names = set()
    for find in (getpass.getuser, lambda: Path.home().name):
        with suppress(OSError, KeyError, RuntimeError):
            names.add(find().casefold())
    return names - {""}


def private_depth(folder: str, users: set[str]) -> int:
    """How many parts of an absolute path it takes to pass the root and any user's name."""
    parts = [part.casefold() for part in PurePath(folder).parts]
    named = [
        at + 1
        for at, part in enumerate(parts)
        if at and (part in users or "/" + "/".join(parts[1:at]) in USERS_FOLDERS)
    ]
    return max(named, default=1)


def public_path(file: PathLike, folder: PathLike) -> str | None:
    """The path from `folder`, or None if it passes through the root or a user's folder."""
    ends = os.path.dirname(os.path.abspath(file)), os.path.abspath(folder)
    try:
        shared = len(PurePath(os.path.commonpath(ends)).parts)
    except ValueError:  # on two drives
        return None
    users = user_names()
    if shared < 2 or any(private_depth(end, users) > shared for end in ends):
        return None
    return relative_path(file, folder)


def public_names(files: Sequence[str]) -> tuple[str, list[str]]:
    """The name of the folder that holds all the files, if it may be told, and their paths from it.

    Of a path from the root, or through a user's folder, only the end is kept.
    """
    if not files:
        return "", []
    root, names = below_one_folder(files)
    users, depth = user_names(), len(PurePath(root).parts)
    folders = [os.path.dirname(os.path.abspath(file)) for file in files]
    shown: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for folder in sorted(set(folders)):
        parts, private = PurePath(folder).parts, private_depth(folder, users)
        if depth <= 1:
            private = max(private, len(parts) - 2, 2)
        name = "/".join(parts[max(private, depth) :])
        uses[name] += 1
        shown[folder] = name if uses[name] == 1 else f"{name or 'recordings'}-{uses[name]}"
    title = PurePath(root).name if depth > private_depth(root, users) else ""
    pairs = zip(folders, map(os.path.basename, names), strict=True)
    return title, [f"{shown[folder]}/{name}".lstrip("/") for folder, name in pairs]
