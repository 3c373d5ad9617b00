"""The hidden folder beside a model-to-be, where its finished members and its saved state wait."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from soundscene.errors import ModelError, UsageError
from soundscene.files import writing
from soundscene.model import Model, load
from soundscene.model.folder import SPEC_FILE, read_spec

log = logging.getLogger(__name__)


def workshop_of(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f".{out.name}.unfinished")


@contextmanager
def occupy(out: Path, fingerprint: str) -> Iterator[None]:
    """Keep other runs out of the workshop, and clear it away once the model is written."""
    folder = workshop_of(out)
    lock = FileLock(folder / "lock", blocking=False)
    with writing(out):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise UsageError(
                f"Another run is training {out}. Wait, or use another name."
            ) from error
    try:
        marker = folder / f"{fingerprint}.run"
        for other in set(folder.glob("*.run")) - {marker}:
            log.warning("The data or settings differ from the unfinished run's: starting afresh.")
            other.unlink()
        with writing(out):
            marker.touch()
        yield
    finally:
        lock.release()
    shutil.rmtree(folder, ignore_errors=True)


def holds_run(folder: Path, fingerprint: str) -> bool:
    """Whether `folder` is the finished model of the run with this fingerprint."""
    with suppress(ModelError):
        return read_spec(folder).fingerprint == fingerprint
    return False


def find_member(fingerprint: str, parent: Path) -> Model | None:
    """A network with this fingerprint in any model directly inside `parent`, as a model itself."""
    for path in sorted(parent.glob(f"[!.]*/{SPEC_FILE}")):
        with suppress(ModelError):
            for index, member in enumerate(read_spec(path.parent).members):
                if member.origin.fingerprint == fingerprint and member.precision == "float32":
                    model = load(path.parent)
                    files = dict(model.files[index])
                    return model.changed(members=(member,), files=[files], calibration=None)
    return None
