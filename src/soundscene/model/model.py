"""A model: members' graphs, then fusion, then calibration."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial, reduce
from itertools import chain, tee
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from xxhash import xxh3_128_hexdigest

from soundscene.audio import (
    Scan,
    Source,
    Stretch,
    Window,
    is_source,
    map_recordings,
    open_audio,
    path_of,
)
from soundscene.audio.bandwidth import bandwidth_hz
from soundscene.encoders import TAGS, tag_names
from soundscene.errors import AudioError, UsageError
from soundscene.features import Input, Overlap, make_inputs
from soundscene.files import PathLike
from soundscene.graphs.runtime import Runner
from soundscene.model.calibration import calibrated
from soundscene.model.embeddings import Embeddings
from soundscene.model.familiarity import Familiarity
from soundscene.model.folder import FolderFiles, MemberFiles, damaged, read_spec, write_folder
from soundscene.model.fusion import fuse
from soundscene.model.prediction import Prediction, summarise
from soundscene.model.provenance import Provenance
from soundscene.model.spec import ModelSpec
from soundscene.model.tags import NAMES_KEY, strongest
from soundscene.parallel import Workers
from soundscene.scores import NameTags, Outputs, Status, WindowScores

if TYPE_CHECKING:
    from soundscene.timeline import Timeline


WIDE_BAND_HZ = 8000
NARROW_SHARE = 0.75
EVERYDAY = Path(__file__).with_name("everyday.toml")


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
        self.spec, self.files, self.folder = spec, files, folder
        self.workers = Workers(threads)
        self.classes = list(spec.classes)
        self.window_seconds = spec.window_seconds
        self.inputs = list(dict.fromkeys(i for m in spec.members for i in m.inputs.values()))
        self.uses_level = any(each.uses_level for each in self.inputs)
        self.weights = np.array([member.weight for member in spec.members])
        self._runners = [
            Runner(contents["network"], member.name, ["logits", "embedding"], optional=TAGS)
            for member, contents in zip(spec.members, files, strict=True)
        ]
        try:
            self.familiarities = [Familiarity.from_bytes(f["familiarity"]) for f in files]
        except (ValueError, TypeError, AttributeError) as error:
            raise damaged(folder, "a familiarity file cannot be understood") from error

    @property
    def threads(self) -> int:
        return self.workers.cores

    def predict(
        self, audio: Source, *, sample_rate: int | None = None, tags: int = 0
    ) -> Prediction:
        """The scene of a whole file, or of an array (frames,) or (channels, frames).

        `tags` is how many of the sounds in it to name. Raises `AudioError` if it cannot be heard.
        """
        return self._predict(sample_rate, self.tagger(tags), self.workers, audio)

    def predict_many(
        self,
        audio: Iterable[Source],
        *,
        sample_rate: int | None = None,
        tags: int = 0,
        scheduler: str | None = None,
    ) -> Iterator[Prediction]:
        """Predictions in order, made in parallel. A bad file gives a `failed` prediction."""
        if is_source(audio):
            raise UsageError("predict_many takes a list of recordings. For one, use predict.")
        job = partial(self._predict_or_fail, sample_rate, self.tagger(tags))
        sources, given = (audio, audio) if isinstance(audio, Sequence) else tee(audio)
        made = map_recordings(job, sources, self.workers.on(scheduler))
        for prediction, source in zip(made, given, strict=True):
            file = path_of(source)
            yield prediction if prediction.file == file else replace(prediction, file=file)

    def embed(
        self,
        audio: Source,
        *,
        sample_rate: int | None = None,
        hop: float | None = None,
        workers: Workers | None = None,
    ) -> Embeddings:
        """A vector for each window; they follow one another, or start every `hop` seconds."""
        scan = Scan(
            self.score_stretch, self.window_seconds, self.window_seconds if hop is None else hop
        )
        with open_audio(audio, sample_rate=sample_rate) as recording:
            windows = list(chain.from_iterable(scan(recording, audio, workers or self.workers)))
        return Embeddings(
            np.array([window.outputs.embedding for window in windows]),
            np.array([window.start for window in windows]),
            np.array([window.end for window in windows]),
            np.array([window.status == "silent" for window in windows]),
            recording.warning,
        )

    def timeline(
        self, audio: Source, *, sample_rate: int | None = None, **options: Any
    ) -> "Timeline":
        """The segments of a long recording; `soundscene.timeline.make_timeline` has the options."""
        from soundscene.timeline import make_timeline  # `predict` starts sooner without it.

        return make_timeline(self, audio, sample_rate=sample_rate, **options)

    def score_stretch(self, workers: Workers, stretch: Stretch) -> list[WindowScores]:
        overlap, threads = Overlap(), workers.cores_for_a_moment
        return [self.score_window(window, overlap, threads=threads) for window in stretch.windows]

    def score_window(
        self, window: Window, overlap: Overlap | None = None, *, threads: int = 1
    ) -> WindowScores:
        """`overlap` holds the front end's work on the window before."""
        outputs = self.run(make_inputs(window, self.inputs, overlap=overlap)[0], threads=threads)
        if not np.isfinite(outputs.logits).all():
            raise AudioError(f"{window.name} has no finite scores. Scale its samples to ±1.")
        calibration = self.spec.calibration
        novelty = outputs.novelty @ self.weights / self.weights.sum()
        fused = fuse(outputs.logits, self.weights, self.spec.fusion)
        shortness = self.window_seconds * window.sample_rate / window.samples.shape[1]
        scores = calibrated(fused, novelty, calibration, shortness)
        silent = window.faint if self.uses_level else window.silent
        novel = calibration and novelty > calibration.unfamiliar_above
        note = self._missing_band(window, look_inside=bool(novel))
        status: Status = "silent" if silent else "unfamiliar" if novel or note else "ok"
        note = None if silent else note
        return WindowScores(
            window.start, window.end, window.level_db, status, scores, outputs, note
        )

    def run(self, inputs: Mapping[Input, np.ndarray], *, threads: int = 1) -> Outputs:
        """Every member on one window's inputs."""
        logits = np.empty((len(self._runners), len(self.classes)))
        novelty, embeddings, tags = np.empty(len(self._runners)), [], None
        for index, member in enumerate(self.spec.members):
            feed = {name: inputs[kind][None] for name, kind in member.inputs.items()}
            scores, embedding, *roots = self._runners[index](feed, threads=threads)
            if scores.shape != (1, len(self.classes)):
                raise damaged(self.folder, f"{member.name} does not give one score for each class")
            logits[index] = scores[0]
            [novelty[index]] = self.familiarities[index].novelty(embedding)
            embeddings.append(embedding[0])
            tags = roots[0][0] ** 4 if roots and tags is None else tags
        return Outputs(logits, novelty, np.concatenate(embeddings), tags)

    def tagger(self, count: int) -> NameTags | None:
        """What names the `count` strongest of `Outputs.tags`; None for a count of 0."""
        if count < 0:
            raise UsageError(f"The number of tags must be 0 or more, not {count}.")
        if count and not any(runner.describe()[0][-1].endswith(TAGS) for runner in self._runners):
            raise UsageError(
                f"A {self.spec.system} model has no tags: they come from the pretrained encoder. "
                "Leave out --tags, or use `everyday` or a `pretrained` model."
            )
        return partial(strongest, self.stored_tag_names or tag_names(), count) if count else None

    @cached_property
    def stored_tag_names(self) -> tuple[str, ...]:
        """Empty if their table could not be had when the model was made."""
        stored = (runner.describe()[1].get(NAMES_KEY) for runner in self._runners)
        return tuple(next(filter(None, stored), "").splitlines())

    @cached_property
    def provenance(self) -> Provenance:
        """The clips that shaped any of the members."""
        return reduce(or_, self.provenances)

    @cached_property
    def provenances(self) -> list[Provenance]:
        try:
            return [Provenance.model_validate_json(each["provenance"]) for each in self.files]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise damaged(self.folder, "its list of training clips cannot be understood") from error

    def with_provenances(self, records: Sequence[Provenance]) -> "Model":
        pairs = zip(self.files, records, strict=True)
        return self.changed(files=[{**files, "provenance": r.to_bytes()} for files, r in pairs])

    def changed(self, *, files: Sequence[MemberFiles] | None = None, **fields: Any) -> "Model":
        """An unsaved model with other member files, or other fields in its spec."""
        spec = self.spec.model_copy(update={"fingerprint": None, **fields})
        return Model(spec, files or self.files, threads=self.workers.threads)

    def save(
        self, out: PathLike, *, overwrite: bool = False, extras: Mapping[str, bytes] | None = None
    ) -> "Model":
        """Write the folder, with any `extras` as further files, and return the model read back."""
        write_folder(out, self.spec, self.files, extras=extras, overwrite=overwrite)
        return load(out, threads=self.workers.threads)

    def __repr__(self) -> str:
        return f"<Model {self.spec.system}, {len(self.classes)} classes, in {self.folder}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Other processes open the folder once, and are not sent the networks with each file.
        if self.folder is None:
            raise UsageError("Save the model before you send it to other processes.")
        return _load_once, (self.folder, self.identity)

    @cached_property
    def identity(self) -> str:
        """The same for two models that give the same scores, statuses and embeddings."""
        roles = ("network", "familiarity")
        digests = [xxh3_128_hexdigest(files[role]) for files in self.files for role in roles]  # type: ignore[index]
        settings = self.spec.model_dump_json(
            include={
                **dict.fromkeys(("classes", "window_seconds", "fusion", "calibration"), True),
                "members": {"__all__": {"inputs", "weight"}},
            }
        )
        return xxh3_128_hexdigest(f"{digests} {settings}".encode())

    @cached_property
    def too_low_rate(self) -> float:
        """Audio at this sample rate or below is `unfamiliar`; 0 for format 1, which cannot say."""
        known = all(member.origin.bandwidth_hz for member in self.spec.members)
        return 2 * self._narrow_hz if known else 0.0

    @cached_property
    def _narrow_hz(self) -> float:
        trained = filter(None, (member.origin.bandwidth_hz for member in self.spec.members))
        highest = max(each.sample_rate for each in self.inputs) / 2
        return NARROW_SHARE * min(WIDE_BAND_HZ, highest, *trained)

    def _missing_band(self, window: Window, *, look_inside: bool) -> str | None:
        """A reason for `unfamiliar` that the user can mend: by the rate, or by the spectrum."""
        if not look_inside and window.sample_rate > self.too_low_rate:
            return None
        reach = bandwidth_hz(window) if look_inside else window.sample_rate / 2
        if reach > self._narrow_hz:
            return None
        return (
            f"{window.name} holds nothing above {reach / 1000:.0f} kHz, a narrower bandwidth than "
            "the model was trained on. Record at 16 kHz or more, or train on such recordings."
        )

    def _predict(
        self, sample_rate: int | None, tagger: NameTags | None, workers: Workers, audio: Source
    ) -> Prediction:
        scan = Scan(self.score_stretch, self.window_seconds, self.window_seconds)
        with open_audio(audio, sample_rate=sample_rate) as recording:
            scored = chain.from_iterable(scan(recording, audio, workers))
            prediction = summarise(scored, self.classes, path_of(audio), tagger)
            warning = " ".join(filter(None, [recording.warning, prediction.warning]))
            return replace(prediction, warning=warning or None)

    def _predict_or_fail(
        self, sample_rate: int | None, tagger: NameTags | None, workers: Workers, audio: Source
    ) -> Prediction:
        try:
            return self._predict(sample_rate, tagger, workers, audio)
        except AudioError as error:
            return Prediction(path_of(audio), "failed", error=str(error))


ModelLike = Model | PathLike


def load(model: ModelLike, *, threads: int | None = None) -> Model:
    """Open a model folder, `everyday`, or a TOML file of scenes and their tags.

    `threads` defaults to all cores. A `Model` is passed through.
    """
    if isinstance(model, Model):
        if threads in (None, model.workers.threads):
            return model
        return Model(model.spec, model.files, folder=model.folder, threads=threads)
    path = (
        EVERYDAY if Path(model) == Path(EVERYDAY.stem) and not os.path.isdir(model) else Path(model)
    )
    if path.suffix.lower() == ".toml" and not path.is_dir():
        from soundscene.model.tag_rules import from_rules  # It imports onnx, which is slow.

        return Model(*from_rules(path), folder=path.absolute(), threads=threads)
    spec, folder = read_spec(model), Path(model).absolute()
    files = [FolderFiles(folder, member.files) for member in spec.members]
    return Model(spec, files, folder=folder, threads=threads)


@lru_cache(maxsize=2)
def _load_once(folder: Path, identity: str) -> Model:
    model = load(folder, threads=1)
    if model.identity != identity:
        raise UsageError(f"{folder} was replaced while it was in use. Run the command again.")
    return model
