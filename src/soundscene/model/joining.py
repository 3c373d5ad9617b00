"""Join models into one. An ensemble is a model like any other, with more members."""

from collections.abc import Sequence
from math import isfinite

from soundscene.errors import UsageError
from soundscene.features import Samples
from soundscene.model.folder import MemberFiles
from soundscene.model.model import Model
from soundscene.model.spec import Member, ModelSpec
from soundscene.systems import Fusion


def join(
    models: Sequence[Model], *, weights: Sequence[float], fusion: Fusion, name: str = "ensemble"
) -> Model:
    """An unsaved, uncalibrated model. An ensemble among `models` shares out its weight."""
    if len(weights) != len(models):
        raise UsageError(f"{len(models)} models need as many weights, not {len(weights)}.")
    if not all(isfinite(weight) and weight >= 0 for weight in weights) or not any(weights):
        raise UsageError("Weights must be zero or more, and at least one must be above zero.")
    if fusion not in ("mean", "geometric"):
        raise UsageError(f"There is no fusion rule {fusion}. Choose mean or geometric.")
    first = models[0]
    members: list[Member] = []
    files: list[MemberFiles] = []
    for model, weight in zip(models, weights, strict=True):
        if model.classes != first.classes:
            odd = ", ".join(sorted(set(model.classes) ^ set(first.classes)))
            raise UsageError(
                f"{first.folder} and {model.folder} have different classes ({odd}). "
                "Train them on the same labels."
            )
        if weight:
            scale = weight / sum(weights) / sum(member.weight for member in model.spec.members)
            members += [
                m.model_copy(update={"weight": m.weight * scale}) for m in model.spec.members
            ]
            files += model.files
    spec = ModelSpec(
        system=name,
        classes=first.spec.classes,
        window_seconds=max(m.window_seconds for m, w in zip(models, weights, strict=True) if w),
        fusion=fusion,
        members=tuple(members),
    )
    for kind in (kind for member in members for kind in member.inputs.values()):
        if isinstance(kind, Samples):
            kind.check_window(spec.window_seconds)
    return Model(spec, files, threads=first.workers.threads)
