"""A model: members' networks, then fusion, then calibration."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial, reduce
from itertools import chain, islice
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError
from xxhash import xxh3_128_hexdigest

from soundscene.audio import Source, Window, cut_windows, open_audio
from soundscene.errors import AudioError, UsageError
from soundscene.features import make_planes
from soundscene.files import PathLike
from soundscene.model.familiarity import Familiarity
from soundscene.model.folder import FolderFiles, MemberFiles, damaged, read_spec, write_folder
from soundscene.model.fusion import fuse, soften
from soundscene.model.heard import Heard
from soundscene.model.network import Network, network_input
from soundscene.model.prediction import Prediction, Status, WindowScores, summarise
from soundscene.model.spec import ModelSpec
from soundscene.parallel import ordered_map, thread_count

if TYPE_CHECKING:
    from soundscene.timeline import Timeline


class Model:
    """A trained model. Get one from `load` or `train`; threads may share it."""

    def __init__(
        self,
        spec: ModelSpec,
        files: Sequence[MemberFiles],
        *,
        folder: Path | None = None,
        threads: int | None = None,
    ) -> None:
        _keep_freed_buffers()
        self.spec, self.files, self.folder = spec, files, folder
        self.threads = thread_count(threads)
        self.classes = list(spec.classes)
        self.window_seconds = spec.window_seconds
        self._planes = list(dict.fromkeys(p for member in spec.members for p in member.planes))
        self._weights = np.array([member.weight for member in spec.members])
        self._networks = [
            Network(contents["network"], member.name)
            for member, contents in zip(spec.members, files, strict=True)
        ]
        try:
            self.familiarities = [Familiarity.from_bytes(f["familiarity"]) for f in files]
        except (ValueError, TypeError, AttributeError) as error:
            raise damaged(folder, "a familiarity file cannot be understood") from error

    def predict(self, audio: Source, *, sample_rate: int | None = None) -> Prediction:
        """The scene of a whole file, or of an array (frames,) or (channels, frames).

        Raises `AudioError` if it cannot be heard.
        """
        return self._predict(audio, sample_rate, self.threads)

    def predict_many(
        self,
        audio: Iterable[Source],
        *,
        sample_rate: int | None = None,
        scheduler: str | None = None,
    ) -> Iterator[Prediction]:
        """Predictions in order, made in parallel. A bad file gives a `failed` prediction."""
        if isinstance(audio, str | os.PathLike | np.ndarray):
            raise UsageError("predict_many takes a list of recordings. For one, use predict.")
        alone, sources = _is_single(audio)
        across, within = (1, self.threads) if alone else (self.threads, 1)
        # A cluster's workers have a working folder of their own.
        folder = os.getcwd() if scheduler else ""
        job = partial(self._predict_or_fail, sample_rate=sample_rate, threads=within, folder=folder)
        yield from ordered_map(job, sources, threads=across, scheduler=scheduler)

    def timeline(
        self, audio: Source, *, sample_rate: int | None = None, **options: Any
    ) -> "Timeline":
        """The segments of a long recording; `soundscene.timeline.make_timeline` has the options."""
        from soundscene.timeline import make_timeline

        return make_timeline(self, audio, sample_rate=sample_rate, **options)

    def score_windows(
        self, windows: Iterable[Window], *, threads: int | None = None
    ) -> Iterator[WindowScores]:
        """Scores in order. Threads take a window each, or share the work of a single one."""
        threads = threads or self.threads
        alone, windows = _is_single(windows)
        across, within = (1, threads) if alone else (threads, 1)
        return ordered_map(partial(self.score_window, threads=within), windows, threads=across)

    def score_window(self, window: Window, *, threads: int = 1) -> WindowScores:
        planes = make_planes(window, self._planes)
        logits = np.empty((len(self._networks), len(self.classes)))
        novelty = np.empty(len(self._networks))
        for index, member in enumerate(self.spec.members):
            stacked = network_input([planes[plane] for plane in member.planes], member.planes[0])
            outputs, embedding = self._networks[index](stacked, threads=threads)
            if outputs.shape != (1, len(self.classes)):
                raise damaged(self.folder, f"{member.name} does not give one score for each class")
            logits[index] = outputs[0]
            novelty[index] = self.familiarities[index].novelty(embedding[0])
        if not np.isfinite(logits).all():
            raise AudioError(f"{window.name} has no finite scores. Scale its samples to ±1.")

        calibration = self.spec.calibration
        fused = fuse(logits, self._weights, self.spec.fusion)
        scores = soften(fused, calibration.temperature if calibration else 1.0)
        limit = calibration.unfamiliar_above if calibration else np.inf
        strange = np.average(novelty, weights=self._weights) > limit
        status: Status = "silent" if window.silent else "unfamiliar" if strange else "ok"
        return WindowScores(
            window.start, window.end, window.level_db, status, scores, logits, novelty
        )

    @cached_property
    def heard(self) -> Heard:
        """The clips that shaped any of the members."""
        return reduce(or_, self.heard_by_member)

    @cached_property
    def heard_by_member(self) -> list[Heard]:
        try:
            return [Heard.model_validate_json(contents["heard"]) for contents in self.files]
        except ValidationError as error:
            raise damaged(self.folder, "its list of training clips cannot be understood") from error

    def changed(self, *, files: Sequence[MemberFiles] | None = None, **fields: Any) -> "Model":
        """An unsaved model with other member files, or other fields in its spec."""
        spec = self.spec.model_copy(update={"fingerprint": None, **fields})
        return Model(spec, files or self.files, threads=self.threads)

    def save(
        self, out: PathLike, *, overwrite: bool = False, extras: Mapping[str, bytes] | None = None
    ) -> "Model":
        """Write the folder, with any `extras` as further files, and return the model read back."""
        write_folder(out, self.spec, self.files, extras=extras, overwrite=overwrite)
        return load(out, threads=self.threads)

    def __repr__(self) -> str:
        return f"<Model {self.spec.system}, {len(self.classes)} classes, in {self.folder}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A cluster's workers open the folder once, and are not sent the networks with each file.
        if self.folder is None:
            raise UsageError("Save the model before you send it to other processes.")
        return _load_once, (self.folder, self.identity)

    @cached_property
    def identity(self) -> str:
        """The same for two models that give the same scores."""
        networks = [xxh3_128_hexdigest(contents["network"]) for contents in self.files]
        settings = self.spec.model_dump_json(include={"window_seconds", "fusion", "calibration"})
        return xxh3_128_hexdigest(f"{networks} {self._weights} {self.classes} {settings}".encode())

    def _predict(self, audio: Source, sample_rate: int | None, threads: int) -> Prediction:
        with open_audio(audio, sample_rate=sample_rate) as recording:
            windows = cut_windows(recording, self.window_seconds)
            scored = self.score_windows(windows, threads=threads)
            prediction = summarise(scored, self.classes, _file_name(audio))
            return replace(prediction, warning=recording.warning)

    def _predict_or_fail(
        self, audio: Source, sample_rate: int | None, threads: int, folder: str
    ) -> Prediction:
        file = _file_name(audio)
        try:
            source = audio if file is None else os.path.join(folder, file)
            return replace(self._predict(source, sample_rate, threads), file=file)
        except AudioError as error:
            return Prediction(file, "failed", error=str(error))


ModelLike = Model | PathLike


def load(model: ModelLike, *, threads: int | None = None) -> Model:
    """Open a model folder. `threads` defaults to all cores. A `Model` is passed through."""
    if isinstance(model, Model):
        if threads in (None, model.threads):
            return model
        return Model(model.spec, model.files, folder=model.folder, threads=threads)
    spec, folder = read_spec(model), Path(model).absolute()
    files = [FolderFiles(folder, member.files) for member in spec.members]
    return Model(spec, files, folder=folder, threads=threads)


@lru_cache(maxsize=2)
def _load_once(folder: Path, identity: str) -> Model:
    model = load(folder, threads=1)
    if model.identity != identity:
        raise UsageError(f"{folder} was replaced while it was in use. Run the command again.")
    return model


def _keep_freed_buffers() -> None:
    """Stop glibc from returning each window's buffers to the system, and faulting them in again.

    That took a third of a prediction. Freeing one large block raises its threshold for doing so.
    """
    np.empty(2**23, np.uint8)


def _is_single(items: Iterable[Any]) -> tuple[bool, Iterator[Any]]:
    rest = iter(items)
    first = list(islice(rest, 2))
    return len(first) < 2, chain(first, rest)


def _file_name(audio: Source) -> str | None:
    return os.fspath(audio) if isinstance(audio, str | os.PathLike) else None
