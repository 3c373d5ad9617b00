"""The hidden folder beside a model-to-be, where a stopped run finds what it had done."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from soundscene.errors import ModelError, SoundsceneError, UsageError
from soundscene.files import writing
from soundscene.model import Model, check_destination, load
from soundscene.model.folder import SPEC_FILE, read_spec
from soundscene.training.job import Job
from soundscene.training.processes import Processes

log = logging.getLogger(__name__)

SYSTEM_FILE = "system"


class RunFolder:
    def __init__(
        self, out: Path, *, overwrite: bool, keep_finished: bool, curves: Path | None = None
    ) -> None:
        self.out, self.overwrite, self.keep_finished = out, overwrite, keep_finished
        self.path = out.resolve().with_name(f".{out.resolve().name or 'model'}.unfinished")
        self._curves = curves or self.path / "curves"
        # One beside the finished model is left by a kill in the run's last moment.
        self._may_be_finished = keep_finished or self.path.exists()

    def check_early(self) -> None:
        """Whether a model at `out` is this run's own can only be told once the data is read."""
        check_destination(self.out, overwrite=self.overwrite or self._may_be_finished)
        if self._curves.resolve().is_relative_to(self.out.resolve()):
            raise UsageError(f"{self.out} is for the model alone. Put --curves somewhere else.")

    def recorded_system(self) -> str | None:
        with suppress(OSError):
            return (self.path / SYSTEM_FILE).read_text(encoding="utf-8")
        return None

    @contextmanager
    def occupied(self, system: str) -> Iterator[None]:
        """Keep other runs out, and clear the folder away once the model is written."""
        lock, is_new = FileLock(self.path / "lock", blocking=False), not self.path.exists()
        with writing(self.out):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout as error:
                raise UsageError(
                    f"Another run is training {self.out}. Wait, or use another name."
                ) from error
        worth_keeping = True
        try:
            with writing(self.out):
                (self.path / SYSTEM_FILE).write_text(system, encoding="utf-8")
            yield
            worth_keeping = False
        except SoundsceneError:
            worth_keeping = not is_new or any(self.path.glob("*.run"))
            raise
        finally:
            lock.release()
            if not worth_keeping:
                shutil.rmtree(self.path, ignore_errors=True)

    def is_finished(self, fingerprint: str) -> bool:
        """Whether `out` is the model with this fingerprint. Raises if another is in the way."""
        with suppress(ModelError):
            if self._may_be_finished and read_spec(self.out).fingerprint == fingerprint:
                return True
        if self.keep_finished and self.out.exists() and not self.overwrite:
            raise UsageError(
                f"{self.out} was trained with other data or settings. "
                "Choose another --out, or pass --overwrite."
            )
        check_destination(self.out, overwrite=self.overwrite)
        return False

    def begin(self, fingerprint: str) -> None:
        marker = self.path / f"{fingerprint}.run"
        with writing(self.out):
            for other in set(self.path.glob("*.run")) - {marker}:
                log.warning(
                    "The data or settings differ from the unfinished run's: starting afresh."
                )
                other.unlink()
            marker.touch()

    def member(
        self,
        job: Job,
        make: Callable[[Job, "RunFolder", Processes], Model],
        processes: Processes,
        *,
        look_beside: bool = False,
    ) -> Model:
        """The job's member: made now, or finished before, here or in a model beside `out`."""
        processes.barrier()
        folders = [self.path, self.path.parent] if look_beside else [self.path]
        found = next((m for folder in folders for m in _members_in(folder, job.fingerprint)), None)
        processes.barrier()
        if found:
            log.info("Reusing the finished %s.", job.system.name)
            return found.changed(window_seconds=job.window_seconds)
        model = make(job, self, processes)
        # A head is fitted again in a moment, from the cache.
        if processes.is_first and not model.spec.members[0].is_head:
            model.save(self.path / job.fingerprint, overwrite=True)
            self.state_file(job).unlink(missing_ok=True)
        return model

    def state_file(self, job: Job) -> Path:
        return self.path / f"{job.fingerprint}.state"

    def curves_folder(self, job: Job, validated: bool) -> Path:
        return self._curves / f"{job.system.name}{'-validated' * validated}"


def _members_in(parent: Path, fingerprint: str) -> Iterator[Model]:
    """Those with this fingerprint in the models directly inside `parent`, as models themselves."""
    for path in sorted(parent.glob(f"[!.]*/{SPEC_FILE}")):
        with suppress(ModelError):
            for index, member in enumerate(read_spec(path.parent).members):
                as_trained = member.precision == "float32" and not member.adapted_seconds
                if member.origin.fingerprint == fingerprint and as_trained:
                    model = load(path.parent)
                    files = dict(model.files[index])
                    yield model.changed(members=(member,), files=[files], calibration=None)
