"""Find a system by name or file, and apply `KEY=VALUE` settings to it."""

import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from soundscene.errors import UsageError, suggestion
from soundscene.files import PathLike
from soundscene.systems.schema import (
    Described,
    Ensemble,
    HeadSystem,
    NetworkSystem,
    System,
    members_of,
)

BUILTIN = Path(__file__).with_name("builtin")
MAX_NESTING = 10

SystemLike = PathLike | System | Ensemble


def system_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def list_systems() -> list[System | Ensemble]:
    """Every built-in system."""
    return [load_system(name) for name in system_names()]


def load_system(system: SystemLike, settings: Mapping[str, Any] | None = None) -> System | Ensemble:
    """A built-in system or a TOML file, with settings such as `{"training.epochs": 5}` on top.

    An ensemble passes the settings on to each member that has them.
    """
    if not isinstance(system, System | Ensemble):
        system = _from_file(_locate(system, Path()), depth=0)
    return with_settings([system], settings or {})[0]


def with_settings(
    systems: Sequence[System | Ensemble], settings: Mapping[str, Any]
) -> list[System | Ensemble]:
    """Each setting goes to the systems that have it, and one of them must."""
    members = [member for system in systems for member in members_of(system)]
    for key in settings:
        if not any(has_setting(type(member), key) for member in members):
            known = _setting_keys(HeadSystem, NetworkSystem)
            if not (has_setting(HeadSystem, key) or has_setting(NetworkSystem, key)):
                raise UsageError(f"There is no setting {key}. {suggestion(key, known)}")
            other = "compact" if isinstance(members[0], HeadSystem) else "pretrained"
            raise UsageError(
                f"{systems[0].name} has no setting {key}. Leave it out, or use a system that has "
                f"it, such as {other}."
            )

    def changed(system: System | Ensemble) -> System | Ensemble:
        if isinstance(system, Ensemble):
            return system.model_copy(update={"members": tuple(map(changed, system.members))})
        table = system.model_dump()
        for key, value in settings.items():
            if full_key := _full_key(type(system), key):
                for part in reversed(full_key.split(".")):
                    value = {part: value}
                table = _merged(table, value)
        return system_from_table(table, system.name)

    return list(map(changed, systems) if settings else systems)


def has_setting(kind: type[System], key: str) -> bool:
    return _full_key(kind, key) is not None


def system_from_table(table: Mapping[str, Any], source: str) -> System:
    return _validate(HeadSystem if "head" in table else NetworkSystem, table, source)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` texts. A value is TOML, or else plain text."""
    settings = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment} has no value. Write it as training.epochs=5.")
        try:
            settings[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key.strip()] = text.strip()
    return settings


def as_toml(system: System | Ensemble) -> str:
    """The text of a file that gives this system, with every setting spelled out."""
    # An edited copy must not carry the original's published figure.
    table = system.model_dump(
        mode="json", exclude={"name", "parameters", "published"}, exclude_none=True
    )
    if isinstance(system, Ensemble):
        table["members"] = [
            m.name + ".toml" * (m.name not in system_names()) for m in system.members
        ]
    return "\n".join(_toml_lines(table)) + "\n"


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> list[str]:
    lines = [f"{k} = {_toml_value(v)}" for k, v in table.items() if not isinstance(v, dict)]
    for key, value in table.items():
        if isinstance(value, dict) and value:
            lines += ["", f"[{prefix}{key}]", *_toml_lines(value, f"{prefix}{key}.")]
    return lines


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {_toml_value(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value)


def _locate(system: PathLike, beside: Path) -> Path:
    if str(system) in system_names():
        return BUILTIN / f"{system}.toml"
    if Path(system).suffix.lower() == ".toml":
        return beside / system
    raise UsageError(f"There is no system {system}. {suggestion(str(system), system_names())}")


def _from_file(path: Path, depth: int) -> System | Ensemble:
    table = {"name": path.stem, **_read(path, depth)}
    if not isinstance(table.get("members"), list):
        return system_from_table(table, str(path))
    members = [_from_file(_locate(str(m), path.parent), depth + 1) for m in table["members"]]
    if nested := [member.name for member in members if isinstance(member, Ensemble)]:
        raise UsageError(f"{path}: {nested[0]} is an ensemble itself. List its members instead.")
    table = {"weights": [1.0] * len(members), **table, "members": members}
    return _validate(Ensemble, table, str(path))


def _read(path: Path, depth: int) -> dict[str, Any]:
    if depth > MAX_NESTING:
        raise UsageError(f"{path} refers to itself through `extends` or `members`.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    with suppress(LookupError, TypeError):  # Validation names what is wrong with the table.
        for own in (each for each in table["head"]["encoders"] if isinstance(each, dict)):
            own["file"] = str(path.absolute().parent / own["file"])
    if "extends" not in table:
        return table
    parent = _read(_locate(str(table.pop("extends")), path.parent), depth + 1)
    return _merged({k: v for k, v in parent.items() if k not in Described.model_fields}, table)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged


def _setting_keys(*kinds: type[Described]) -> list[str]:
    keys = (
        f"{section}.{key}"
        for kind in kinds
        for section, field in kind.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        for key in field.annotation.model_fields
    )
    return list(dict.fromkeys(keys))


def _full_key(kind: type[System], key: str) -> str | None:
    """`batch_size` is short for `training.batch_size`."""
    keys = _setting_keys(kind)
    if ".".join(key.split(".")[:2]) in {"network.options", "augmentation.options"} & set(keys):
        return key
    return next((known for known in keys if key in (known, known.partition(".")[2])), None)


def _validate(kind: type[System | Ensemble], table: Mapping[str, Any], source: str) -> Any:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            known = [*kind.model_fields, "extends", *_setting_keys(kind)]
            raise UsageError(f"{source} has no setting {key}. {suggestion(key, known)}") from error
        raise UsageError(f"{source}: {key or 'settings'}: {fault['msg']}.") from error
