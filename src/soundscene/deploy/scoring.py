"""`Model.score_window` as ONNX operators, for the waveform graph and the streaming graph."""

import json
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import onnx
from onnx import TensorProto, helper

from soundscene.deploy.front_end import Sound, is_silent, network_input
from soundscene.deploy.windows import intake
from soundscene.errors import UsageError
from soundscene.features import Planes
from soundscene.graphs.builder import Builder, Value
from soundscene.graphs.editing import drop_unused, read_graph
from soundscene.model import Model
from soundscene.model.familiarity import SMALLEST_DISTANCE, Familiarity


class Scored(NamedTuple):
    scores: Value  # (classes,)
    novelty: Value  # (1,)
    silent: Value  # (1,)


def check_graph_possible(model: Model) -> None:
    planes = [plane for kind in model.inputs if isinstance(kind, Planes) for plane in kind.planes]
    if any(plane.part != "full" for plane in planes):
        raise UsageError(
            f"{model.spec.system} separates harmonic from percussive sound with running medians, "
            "which an exported graph cannot hold. Leave out --waveform and --streaming, or use a "
            "system without HPSS such as compact."
        )


class ModelGraph(Builder):
    """A graph that holds one model."""

    def __init__(self, name: str, model: Model) -> None:
        self._model = model
        self._networks = [
            read_graph(files["network"], member.name)
            for member, files in zip(model.spec.members, model.files, strict=True)
        ]
        super().__init__(name, self._networks)

    def score(self, sound: Sound) -> Scored:
        """Only once: the members are spent."""
        g, model, spec = self, self._model, self._model.spec
        log_probabilities, novelties = [], []
        for index, (member, network) in enumerate(zip(spec.members, self._networks, strict=True)):
            for node in network.graph.node:
                node.ClearField("name")  # PyTorch's would be a tenth of a small model's file.
            inputs = {name: network_input(g, sound, kind) for name, kind in member.inputs.items()}
            outputs = g.include(network, f"{index + 1}.", inputs)
            log_probabilities.append(g.LogSoftmax(g.Reshape(outputs["logits"], [-1])))
            novelties.append(_novelty(g, outputs, model.familiarities[index]))

        shares = model.weights / model.weights.sum()
        if spec.fusion == "geometric" or len(shares) == 1:
            fused = g.total(log_probabilities, shares)
        else:
            # About the largest, or a class that every member rules out would underflow.
            top = reduce(g.Max, log_probabilities)
            ratios = [g.Exp(g.Sub(each, top)) for each in log_probabilities]
            fused = g.Add(top, g.Log(g.total(ratios, shares)))
        novelty = g.total(novelties, shares)
        if calibration := spec.calibration:
            beyond = g.Relu(g.Sub(novelty, calibration.usual_novelty))
            doubt = g.Add(g.Mul(beyond, calibration.doubt), 1.0)
            frames = g.Cast(g.Shape(sound.samples, start=1), to=TensorProto.FLOAT)
            shortness = g.Max(g.Div(spec.window_seconds * sound.sample_rate, frames), 1.0)
            doubt = g.Mul(doubt, g.Pow(shortness, calibration.shortness_power))
            fused = g.Div(fused, g.Mul(doubt, calibration.temperature))
        return Scored(g.Softmax(fused), novelty, is_silent(g, sound, uses_level=model.uses_level))

    def described(self, **metadata: Any) -> onnx.ModelProto:
        """With the licences of its parts, and what a program needs to use it, each as JSON."""
        model = self._model
        drop_unused(self.graph)
        whole = self.model()
        licences = dict.fromkeys(files.get("licence", b"").decode() for files in model.files)
        whole.doc_string = "\n".join(licences)
        metadata = {"classes": model.classes, **intake(model)._asdict(), **metadata}
        metadata |= {"too_low_rate": model.too_low_rate, "calibrated": bool(model.spec.calibration)}
        helper.set_model_props(whole, {key: json.dumps(value) for key, value in metadata.items()})
        return whole


def _novelty(g: Builder, outputs: Mapping[str, Value], familiarity: Familiarity) -> Value:
    """`Familiarity.novelty` of one member, as (1,)."""
    offsets = g.Sub(g.Mul(outputs["embedding"], familiarity.scale), familiarity.prototypes)
    distance = g.ReduceMin(g.ReduceMean(g.Mul(offsets, offsets), axes=[1], keepdims=0))
    return g.Sub(g.Log(g.Add(distance, SMALLEST_DISTANCE)), familiarity.usual)
