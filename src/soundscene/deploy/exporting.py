"""Export a model, and prove the export against the original before anything is written."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any

from soundscene.audio import Window
from soundscene.cache import Cache
from soundscene.datasets import Data, Manifest, Relabel, held_out_clips, load_dataset, spelled_like
from soundscene.deploy import agreement, port_checks
from soundscene.deploy.agreement import Agreement, WaveformRunner
from soundscene.deploy.budgets import check_budget_name
from soundscene.deploy.costs import Info, info
from soundscene.deploy.float16 import float16_model
from soundscene.deploy.quantising import quantise_model
from soundscene.deploy.scoring import check_graph_possible
from soundscene.deploy.streaming import streaming_graph, uncommon_operators
from soundscene.deploy.waveform import waveform_graph
from soundscene.deploy.windows import first_windows, generated_windows, spread
from soundscene.errors import DatasetError, SoundsceneError, UsageError
from soundscene.evaluation import Evaluation, evaluate
from soundscene.files import PathLike
from soundscene.model import Model, ModelLike, check_destination, load
from soundscene.timeline.smoothing import checked_settings

WAVEFORM_FILE = "waveform.onnx"
STREAMING_FILE = "streaming.onnx"
TRIAL_CLIPS = 64
MEAN_LIMIT = 0.05
WAVEFORM_LIMIT = 1e-3
# The last bit of a log-mel value can tip a rounding to int8, and that grows through the layers.
INT8_WAVEFORM_LIMIT = 0.05
# On the mean, because a last bit can also move a change of scene by a block.
STREAMING_LIMIT, INT8_STREAMING_LIMIT = 0.01, 0.05


@dataclass(frozen=True)
class Export:
    model: Model
    costs_before: Info
    costs: Info
    audio: str  # what the checks heard: "unheard clips", "clips" or "generated audio"
    agreement: Agreement  # of the new model with the original
    mean_limit: float
    before: Evaluation | None  # on clips that neither trained nor calibrated the model
    after: Evaluation | None
    waveform: Agreement | None  # of waveform.onnx with the new model
    waveform_limit: float
    waveform_bytes: int
    streaming: Agreement | None  # of streaming.onnx with `listen`, block by block
    streaming_limit: float
    streaming_bytes: int
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""

        def plain(value: Any) -> Any:
            if isinstance(value, Agreement):
                return asdict(value)
            return value.as_dict() if isinstance(value, Info | Evaluation) else value

        figures = {field.name: plain(getattr(self, field.name)) for field in fields(self)}
        return figures | {"model": str(self.model.folder)}


def export(
    model: ModelLike,
    out: PathLike,
    *,
    int8: bool = False,
    float16: bool = False,
    waveform: bool = False,
    streaming: bool = False,
    scene_seconds: float | None = None,
    data: Data | None = None,
    budget: str | None = None,
    relabel: Relabel | None = None,
    tolerance: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> Export:
    """Write the model to `out`: in `float16`, or `int8`, which needs `data`, and with any graphs.

    `waveform` scores one window. `streaming` does as `listen`, with these `scene_seconds`.
    Raises, and writes nothing, if the export is over `budget`, if its scores differ from the
    original's by more than `tolerance` on average, or if a graph strays from them.
    """
    check_destination(out, overwrite=overwrite)
    check_budget_name(budget)
    tolerance = MEAN_LIMIT if tolerance is None else tolerance
    if not 0 <= tolerance <= 1:
        raise UsageError(f"The tolerance is a difference of scores, from 0 to 1, not {tolerance}.")
    if int8 and float16:
        raise UsageError("Choose one of --int8 and --float16.")
    if int8 and data is None:
        raise UsageError("--int8 takes its ranges from real clips. Give the training --data.")
    old = new = load(model, threads=threads)
    if scene_seconds is not None and not streaming:
        raise UsageError("--scene-seconds is a setting of the streaming graph. Add --streaming.")
    checked_settings(old, None, scene_seconds)
    if waveform or streaming:
        check_graph_possible(old)
    if int8 or float16:
        _check_precision(old, "int8" if int8 else "float16")
    costs_before = info(old, latency=False)
    manifest = None if data is None else _dataset(old, data, relabel)
    notes: list[str] = []
    if int8 and manifest:
        with Cache().trimmed_after():
            new, old, notes = quantise_model(old, manifest)
    if float16:
        new = float16_model(old)

    costs = info(new, budget=budget, latency=False)
    if costs.budget and not costs.budget.passed:
        raise SoundsceneError(" ".join([*costs.budget.failures, "Nothing was written."]))

    before = after = None
    if manifest:
        try:
            before = evaluate(old, manifest)
        except DatasetError as error:
            notes.append(f"Accuracy was not measured. {error}")
    if manifest and before:
        after = before if new is old else evaluate(new, manifest)
        notes += after.notes
        agreed = agreement.of_outcomes(before.outcomes, after.outcomes)
    else:
        agreed = agreement.of_models(old, new, _trial_windows(new, manifest, None))
    if not agreed.mean_difference <= tolerance:
        raise SoundsceneError(
            f"The export's scores differ from the original's by {agreed.mean_difference:.3f} on "
            f"average, where {tolerance:g} is allowed, and {agreed.same_label:.0%} of "
            f"{agreed.clips} labels are the same. Nothing was written. Give --data that is like "
            "what the model will hear, or accept the difference with --tolerance."
        )

    rounds = any(member.precision == "int8" for member in new.spec.members)
    limit = INT8_WAVEFORM_LIMIT if rounds else WAVEFORM_LIMIT
    extras: dict[str, bytes] = {}
    faithful = followed = None
    if waveform:
        extras, faithful = _waveform_files(new, _trial_windows(new, manifest, after), limit)
    streaming_limit = INT8_STREAMING_LIMIT if rounds else STREAMING_LIMIT
    if streaming:
        windows = _trial_windows(new, manifest, after)
        files, followed = _streaming_files(new, windows, scene_seconds, streaming_limit, limit)
        extras |= files
        if uncommon := uncommon_operators(files[STREAMING_FILE]):
            notes.append(
                f"{STREAMING_FILE} holds {', '.join(uncommon)}, which converters for phones and "
                "microcontrollers may not take. Try yours, or use a system such as compact."
            )
    return Export(
        model=new.save(out, overwrite=overwrite, extras=extras),
        costs_before=costs_before,
        costs=costs,
        audio="unheard clips" if after else "clips" if manifest else "generated audio",
        agreement=agreed,
        mean_limit=tolerance,
        before=before,
        after=after,
        waveform=faithful,
        waveform_limit=limit,
        waveform_bytes=len(extras.get(WAVEFORM_FILE, b"")),
        streaming=followed,
        streaming_limit=streaming_limit,
        streaming_bytes=len(extras.get(STREAMING_FILE, b"")),
        notes=notes,
    )


def _check_precision(model: Model, wanted: str) -> None:
    name, now = model.folder or "The model", {member.precision for member in model.spec.members}
    if wanted == "int8" and "float16" in now:
        raise UsageError(f"{name} is float16. Give --int8 the float32 model that it was made from.")
    if "float32" not in now:
        raise UsageError(f"{name} is {' and '.join(sorted(now))} already. Leave out --{wanted}.")


def _dataset(model: Model, data: Data, relabel: Relabel | None) -> Manifest:
    manifest = spelled_like(load_dataset(data, relabel=relabel), model.classes)
    if set(manifest.classes).isdisjoint(model.classes):
        raise DatasetError(
            f"{manifest.name} has none of the model's classes ({', '.join(model.classes)}). "
            "Give the data and the --relabel that it was trained with."
        )
    return manifest


def _trial_windows(
    model: Model, manifest: Manifest | None, evaluation: Evaluation | None
) -> Iterator[Window]:
    if manifest is None:
        return generated_windows(model)
    clips = [each.clip for each in evaluation.outcomes] if evaluation else held_out_clips(manifest)
    return first_windows(spread(clips, TRIAL_CLIPS), model.window_seconds)


def _waveform_files(
    model: Model, windows: Iterator[Window], limit: float
) -> tuple[dict[str, bytes], Agreement]:
    graph = waveform_graph(model)
    run = WaveformRunner(graph, model.threads)
    agreed = agreement.of_waveform(model, run, windows)
    if not agreed.largest_difference <= limit:
        raise SoundsceneError(
            f"{WAVEFORM_FILE} gives scores up to {agreed.largest_difference:.2g} from the model's, "
            f"where {limit:g} is allowed. Nothing was written. Leave out --waveform."
        )
    return {WAVEFORM_FILE: graph, **port_checks.of_waveform(model, limit)}, agreed


def _streaming_files(
    model: Model,
    windows: Iterator[Window],
    scene_seconds: float | None,
    mean_limit: float,
    tolerance: float,
) -> tuple[dict[str, bytes], Agreement]:
    graph = streaming_graph(model, scene_seconds)
    agreed = agreement.of_streaming(model, graph, windows, scene_seconds)
    if not agreed.mean_difference <= mean_limit:
        raise SoundsceneError(
            f"{STREAMING_FILE} gives scores {agreed.mean_difference:.2g} from those of `listen` on "
            f"average, where {mean_limit:g} is allowed. Nothing was written. Leave out --streaming."
        )
    checks = port_checks.of_streaming(model, scene_seconds, tolerance)
    return {STREAMING_FILE: graph, **checks}, agreed
