"""The user's own functions, which a system file names as package.module:function."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from xxhash import xxh3_128_hexdigest

from soundscene.errors import UsageError


def import_function(name: str, role: str) -> Callable[..., Any]:
    """From the environment or the working folder. `role` is what a message calls it."""
    module, colon, function = name.partition(":")
    if not colon:
        raise UsageError(f"Name the {role} as package.module:function, not {name}.")
    if "" not in sys.path:
        # Python looks in the working folder, but an installed command does not.
        sys.path.append("")
    try:
        found = getattr(import_module(module), function)
    except (ImportError, AttributeError, ValueError, TypeError, SyntaxError) as error:
        raise UsageError(f"Cannot import the {role} {name}: {error}.") from error
    if not callable(found):
        raise UsageError(f"The {role} {name} is not a function.")
    return found


def code_digest(name: str) -> str | None:
    """Of the module that holds the function: editing it is a change of recipe."""
    spec = find_spec(name.partition(":")[0])
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return xxh3_128_hexdigest(Path(spec.origin).read_bytes())
