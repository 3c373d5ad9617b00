"""Read and write the model folder. Nothing in it is run, and nothing outside it is read.

A zip archive of the folder is read in place.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError
from xxhash import xxh3_128_hexdigest

from soundscene.errors import ModelError, UsageError
from soundscene.files import PathLike, new_folder, refuse_existing, refuse_foreign, writing
from soundscene.model.archive import is_archive, read_archived
from soundscene.model.migration import OLD_PROVENANCE, migrated_file, migrated_spec
from soundscene.model.spec import FORMAT_VERSION, ModelSpec, Role, StoredFile

SPEC_FILE = "model.json"
WAY_OUT = "Give the folder that `soundscene train` wrote, or `everyday` for common scenes."
SUFFIXES: dict[Role, str] = {
    "network": ".onnx",
    "weights": ".safetensors",
    "familiarity": ".familiarity.json",
    "provenance": ".provenance.json",
    "licence": ".LICENSE.txt",
    "spectra": ".spectra.json",
}
REQUIRED_ROLES: tuple[Role, ...] = ("network", "familiarity", "provenance")

MemberFiles = Mapping[Role, bytes]


def read_spec(folder: PathLike) -> ModelSpec:
    folder = Path(folder)
    if not (os.path.isfile(folder / SPEC_FILE) or is_archive(folder)):
        cause = f"has no {SPEC_FILE}" if os.path.exists(folder) else "does not exist"
        raise ModelError(f"{folder} {cause}. {WAY_OUT}")
    try:
        table = json.loads(_read_inside(folder, SPEC_FILE))
        version = table["format_version"]
        if version > FORMAT_VERSION:
            raise ModelError(
                f"{folder} has format {version}, and this soundscene reads up to "
                f"{FORMAT_VERSION}. Upgrade soundscene."
            )
        return ModelSpec.model_validate(migrated_spec(table))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise damaged(folder, f"{SPEC_FILE}: {key}: {fault['msg']}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, UsageError) as error:
        raise damaged(folder, f"{SPEC_FILE} cannot be understood ({error})") from error


class FolderFiles(Mapping[Role, bytes]):
    """A member's files, each read and verified when it is first asked for."""

    def __init__(self, folder: Path, files: Mapping[Role, StoredFile]) -> None:
        self._folder, self._files = folder, files
        self._contents: dict[Role, bytes] = {}
        for role in REQUIRED_ROLES:
            if role not in files:
                raise damaged(folder, f"{SPEC_FILE} names no {role} file for a member")
        for stored in files.values():
            _path_inside(folder, stored.name)

    def __getitem__(self, role: Role) -> bytes:
        if role not in self._contents:
            stored = self._files[role]
            content = _read_inside(self._folder, stored.name)
            if xxh3_128_hexdigest(content) != stored.digest:
                raise damaged(self._folder, f"{stored.name} is not the file that was saved")
            self._contents[role] = migrated_file(stored.name, content)
        return self._contents[role]

    def __contains__(self, role: object) -> bool:
        return role in self._files

    def __iter__(self) -> Iterator[Role]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def check_destination(out: PathLike, *, overwrite: bool) -> None:
    """Raise unless a model may be written at `out`. Overwriting replaces models only."""
    member_file = "|".join(map(re.escape, [*SUFFIXES.values(), OLD_PROVENANCE]))
    with writing(out):
        # Other programs have a model.json too, but none of these beside it.
        ours = any(Path(out).glob(f"1-*{SUFFIXES['familiarity']}"))
        exported = r"(waveform|streaming)\.(onnx|test\.wav|test\.json)"
        own_names = rf"model\.json|\d+-[\w-]*({member_file})|{exported}"
        refuse_foreign(out, own_names if ours else "", "a model")
    refuse_existing(out, overwrite=overwrite)


def write_folder(
    out: PathLike,
    spec: ModelSpec,
    files: Sequence[MemberFiles],
    *,
    extras: Mapping[str, bytes] | None = None,
    overwrite: bool = False,
) -> None:
    check_destination(out, overwrite=overwrite)
    with new_folder(out, overwrite=overwrite) as draft:
        members = []
        for number, (member, contents) in enumerate(zip(spec.members, files, strict=True), 1):
            stem = f"{number}-{re.sub(r'[^A-Za-z0-9_-]+', '_', member.name)[:60]}"
            stored = {}
            for role, content in contents.items():
                name = stem + SUFFIXES[role]
                (draft / name).write_bytes(content)
                stored[role] = StoredFile(name=name, digest=xxh3_128_hexdigest(content))
            members.append(member.model_copy(update={"files": stored}))
        for name, content in (extras or {}).items():
            (draft / name).write_bytes(content)
        spec = spec.model_copy(update={"members": tuple(members)})
        (draft / SPEC_FILE).write_text(spec.model_dump_json(indent=2) + "\n", encoding="utf-8")


def damaged(folder: Path | None, cause: str) -> ModelError:
    return ModelError(f"{folder or 'The model'} is damaged: {cause}. Copy or train it again.")


def _path_inside(folder: Path, name: str) -> Path:
    if "\0" in name or (folder / name).resolve().parent != folder.resolve():
        raise ModelError(f"{folder} points outside itself, to {name}, and is refused.")
    return folder / name


def _read_inside(folder: Path, name: str) -> bytes:
    path = _path_inside(folder, name)
    if is_archive(folder):
        return read_archived(folder, name, beside=SPEC_FILE)
    if not path.is_file():
        raise damaged(folder, f"{name} is missing")
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
