"""A whole model as one ONNX graph, from the samples of a window to its scores and status."""

import json

import numpy as np
from onnx import TensorProto, helper

from soundscene.deploy.front_end import is_silent, network_input
from soundscene.deploy.windows import intake
from soundscene.errors import UsageError
from soundscene.features import Planes
from soundscene.graphs.builder import Builder, Value
from soundscene.graphs.editing import drop_unused, read_graph
from soundscene.model import Model
from soundscene.model.familiarity import SMALLEST_DISTANCE, Familiarity

STATUSES = ("ok", "unfamiliar", "silent")


def check_waveform_possible(model: Model) -> None:
    planes = [plane for kind in model.inputs if isinstance(kind, Planes) for plane in kind.planes]
    if any(plane.part != "full" for plane in planes):
        raise UsageError(
            f"{model.spec.system} separates harmonic from percussive sound with running medians, "
            "which a waveform graph cannot hold. Leave out --waveform, or use a system without "
            "HPSS such as compact."
        )


def waveform_graph(model: Model) -> bytes:
    """`Model.score_window` in ONNX."""
    spec, takes = model.spec, intake(model)
    networks = [
        read_graph(files["network"], member.name)
        for member, files in zip(spec.members, model.files, strict=True)
    ]
    g = Builder("waveform", networks)
    samples = g.input("samples", [2 if takes.channels == 2 else "channels", "frames"])
    log_probabilities, novelties = [], []
    for index, (member, network) in enumerate(zip(spec.members, networks, strict=True)):
        for node in network.graph.node:
            node.ClearField("name")  # PyTorch's would be a tenth of a small model's file.
        inputs = {
            n: network_input(g, samples, takes.sample_rate, k) for n, k in member.inputs.items()
        }
        outputs = g.include(network, f"{index + 1}.", inputs)
        log_probabilities.append(g.LogSoftmax(g.Gather(outputs["logits"], 0)))
        familiarity = model.familiarities[index]
        novelties.append(_novelty(g, g.Gather(outputs["embedding"], 0), familiarity))

    shares = model.weights / model.weights.sum()
    if spec.fusion == "geometric":
        fused = g.total(log_probabilities, shares)
    else:
        # About the largest, or a class that every member rules out would underflow.
        top = g.Max(*log_probabilities)
        ratios = [g.Exp(g.Sub(each, top)) for each in log_probabilities]
        fused = g.Add(top, g.Log(g.total(ratios, shares)))
    novelty, limit = g.total(novelties, shares), np.inf
    if calibration := spec.calibration:
        beyond, limit = (
            g.Relu(g.Sub(novelty, calibration.usual_novelty)),
            calibration.unfamiliar_above,
        )
        doubt = g.Add(g.Mul(beyond, calibration.doubt), 1.0)
        frames = g.Cast(g.Shape(samples, start=1), to=TensorProto.FLOAT)
        shortness = g.Max(g.Div(spec.window_seconds * takes.sample_rate, frames), 1.0)
        doubt = g.Mul(doubt, g.Pow(shortness, calibration.shortness_power))
        fused = g.Div(fused, g.Mul(doubt, calibration.temperature))
    quiet = is_silent(g, samples, hears_level=model.hears_level)
    ok, unfamiliar, silent = np.arange(len(STATUSES), dtype=np.int32)
    status = g.Where(quiet, silent, g.Where(g.Greater(novelty, limit), unfamiliar, ok))
    g.output("scores", g.Softmax(fused), [len(spec.classes)])
    g.output("status", status, [], TensorProto.INT32)

    drop_unused(g.graph)
    whole = g.model()
    whole.doc_string = "\n".join(dict.fromkeys(f.get("licence", b"").decode() for f in model.files))
    metadata = {"classes": spec.classes, "statuses": STATUSES, **takes._asdict()}
    metadata |= {"window_seconds": spec.window_seconds, "calibrated": bool(spec.calibration)}
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in metadata.items()})
    return whole.SerializeToString()


def _novelty(g: Builder, embedding: Value, familiarity: Familiarity) -> Value:
    """`Familiarity.novelty`."""
    offsets = g.Sub(g.Mul(embedding, familiarity.scale), familiarity.prototypes)
    distance = g.ReduceMin(g.ReduceMean(g.Mul(offsets, offsets), axes=[1]), keepdims=0)
    return g.Sub(g.Log(g.Add(distance, SMALLEST_DISTANCE)), familiarity.usual)
