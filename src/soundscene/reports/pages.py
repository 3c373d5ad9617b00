"""What all pages share: the templates, the scenes' colours, and links that work from disk."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from soundscene.files import PathLike
from soundscene.model import Model
from soundscene.reports.text import decimal, percent
from soundscene.reports.timelines import clock_text, elapsed

# Each takes dark text, and stands out on a light page and on a dark one.
COLOURS = (
    *("#5da5e8", "#f5a04a", "#62c370", "#ef7470", "#b592e6", "#f2d04e", "#3fc9c1", "#f7a6cf"),
    *("#bd8f6a", "#b9d954", "#b1d6fa", "#8589f2", "#ffd0ab", "#a9e8c6", "#d96fc0", "#97a882"),
    *("#e0cbf5", "#bfa62e", "#4fa3a8", "#e3dbbd"),
)


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def colours_of(classes: Sequence[str]) -> dict[str, str]:
    return dict(zip(classes, cycle(COLOURS)))


def model_text(model: Model) -> str:
    name = model.folder.name.removesuffix(".toml") if model.folder else model.spec.system
    return name if name == model.spec.system else f"“{name}” ({model.spec.system})"


def link(target: PathLike, page: Path | None) -> str:
    """Relative to the page where it can be, so that the two can be moved together."""
    target = Path(os.path.abspath(target))
    if page is None or target.anchor != page.absolute().anchor:
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, page.absolute().parent)).as_posix()))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=percent, decimal=decimal, elapsed=elapsed, clock=clock_text)
    templates.globals["source"] = _source
    return templates


def _source(name: str) -> Markup:
    """A style sheet or a script as it is: an include would read it as a template."""
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))
