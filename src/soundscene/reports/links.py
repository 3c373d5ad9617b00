"""Links and names by which a page or a table refers to a recording, and gives nothing else away.

Where the way from a page to its recording would show a user's name or a whole path, the page loads
a script from `.soundscene/` beside it, which sets `audioFolder`. Without it the page has no sound.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from xxhash import xxh3_64_hexdigest

from soundscene.audio.identity import name_of
from soundscene.files import PathLike, new_file, relative_path
from soundscene.timeline.names import public_path

SCRIPTS = ".soundscene/audio"


class SoundLink(NamedTuple):
    """With a `script`, the sound is at `audioFolder + url`. Else `url` leads from the page."""

    url: str
    script: str | None = None  # its URL from the page


def public_link(file: PathLike, page: PathLike) -> str | None:
    """`public_path` as a URL from a page."""
    path = public_path(file, os.path.dirname(os.path.abspath(page)))
    return path and quote(os.fsencode(path))


def sound_link(file: PathLike, page: Path, home: Path | None = None) -> SoundLink:
    """`home` is the folder that `write_audio_script` is given: by default the page's."""
    if near := public_link(file, page):
        return SoundLink(near)
    script = relative_path(_script(file, home or page.parent), page.parent)
    return SoundLink(quote(os.fsencode(os.path.basename(file))), script)


def write_audio_script(file: PathLike, home: Path) -> None:
    """There is one for each folder of recordings, so that no job undoes another's."""
    if not (script := _script(file, home)).exists():
        url = Path(os.path.abspath(file)).parent.as_uri().removesuffix("/") + "/"
        with new_file(script, overwrite=True) as draft:
            draft.write_text(f"var audioFolder = {json.dumps(url)};\n")


def without_paths(message: str | None, names: Mapping[str, str]) -> str | None:
    """With each of these paths, however it is spelled there, replaced by its name."""
    for path, name in names.items():
        if message:
            whole, given = name_of(os.path.abspath(path)), name_of(path)
            message = name_of(name).join(
                p.replace(given, name_of(name)) for p in message.split(whole)
            )
    return message


def _script(file: PathLike, home: Path) -> Path:
    name = xxh3_64_hexdigest(os.fsencode(os.path.dirname(os.path.abspath(file))))
    return home / SCRIPTS / f"{name[:8]}.js"
