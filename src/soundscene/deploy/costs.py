"""What a model is, and what it costs to store and to run."""

import time
from dataclasses import asdict, astuple, dataclass, field
from statistics import median
from typing import Any

import numpy as np

from soundscene.deploy.budgets import Verdict, check_budget_name, judge
from soundscene.deploy.layers import Layer, count_layers
from soundscene.deploy.windows import generated_windows
from soundscene.graphs.editing import read_graph
from soundscene.graphs.runtime import Runner
from soundscene.model import Model, ModelLike, load
from soundscene.model.spec import ModelSpec

TIMING_SECONDS = 0.5
FEWEST_TIMED_RUNS = 3
FITS_WITH = {"compact": "--int8", "cp-mobile": "--float16 or --int8"}


@dataclass(frozen=True)
class Latency:
    """The median time from the samples of one window to its scores."""

    milliseconds: float
    threads: int
    runs: int


@dataclass(frozen=True)
class Info:
    classes: list[str]
    parameters: int  # as trained, before BatchNorm was folded into the convolutions
    parameter_bytes: int  # all that the exported networks store
    macs_per_second: int  # on one second of audio, as DCASE counts them
    familiarity_bytes: int  # changes no score, so it is in neither `parameter_bytes` nor a budget
    latency: Latency | None
    budget: Verdict | None
    layers: list[Layer] = field(repr=False)
    spec: ModelSpec = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        spec = self.spec.model_dump(
            mode="json",
            exclude={
                "members": {"__all__": {"files": True, "origin": {"history", "validated_history"}}}
            },
        )
        figures = {key: value for key, value in asdict(self).items() if key != "spec"}
        for table, layer in zip(figures["layers"], self.layers, strict=True):
            table |= {
                "weights": layer.weights,
                "parameters": layer.parameters,
                "bytes": layer.bytes,
            }
        return {"system": self.spec.system} | figures | spec


def info(
    model: ModelLike,
    *,
    budget: str | None = None,
    latency: bool = True,
    threads: int | None = None,
) -> Info:
    """Count a model's exported graphs, time it, and hold it to a `budget` such as "dcase2024"."""
    check_budget_name(budget)
    model = load(model, threads=threads)
    layers = []
    for member, files in zip(model.spec.members, model.files, strict=True):
        second = {
            name: np.zeros((1, *i.shape(1.0)), np.float32) for name, i in member.inputs.items()
        }
        network = read_graph(files["network"], member.name)
        Runner(files["network"], member.name, ["logits"])(second)  # A broken one says so itself.
        layers += count_layers(network, second, member.name)
    return Info(
        classes=model.classes,
        parameters=sum(member.parameters for member in model.spec.members),
        parameter_bytes=sum(layer.bytes for layer in layers),
        macs_per_second=sum(layer.macs for layer in layers),
        familiarity_bytes=sum(a.nbytes for each in model.familiarities for a in astuple(each)),
        latency=_time(model) if latency else None,
        budget=judge(layers, budget, advice=_advice(model)) if budget else None,
        layers=layers,
        spec=model.spec,
    )


def _advice(model: Model) -> str:
    """What to do with a model that is over its budget."""
    first, *others = model.spec.members
    if first.name in FITS_WITH and not others:
        if first.precision == "float16":
            return "Export the float32 model with --int8."
        return "" if first.precision == "int8" else f"Export it with {FITS_WITH[first.name]}."
    return (
        "To distil it into a model that fits, run `soundscene train DATA --system compact "
        f"--teacher {model.folder or 'MODEL'} --out small/`, and export that with --int8."
    )


def _time(model: Model) -> Latency:
    window = next(generated_windows(model))

    def run() -> float:
        began = time.perf_counter()
        model.score_window(window, threads=model.threads)
        return time.perf_counter() - began

    run()  # The first run opens the networks.
    seconds: list[float] = []
    while len(seconds) < FEWEST_TIMED_RUNS or sum(seconds) < TIMING_SECONDS:
        seconds.append(run())
    return Latency(1000 * median(seconds), model.threads, len(seconds))
