"""A whole model as one ONNX graph, from the samples of a window to its scores and status."""

import json

import numpy as np
from onnx import TensorProto, helper

from soundscene.deploy.builder import Builder, Value
from soundscene.deploy.front_end import is_silent, log_mel
from soundscene.deploy.graphs import read_graph
from soundscene.deploy.windows import intake
from soundscene.errors import UsageError
from soundscene.model import Model
from soundscene.model.familiarity import SMALLEST_DISTANCE, Familiarity

STATUSES = ("ok", "unfamiliar", "silent")


def check_waveform_possible(model: Model) -> None:
    planes = [plane for member in model.spec.members for plane in member.planes]
    if any(plane.part != "full" for plane in planes):
        raise UsageError(
            f"{model.spec.system} separates harmonic from percussive sound with running medians, "
            "which a waveform graph cannot hold. Leave out --waveform, or use a system without "
            "HPSS such as compact."
        )
    rates = sorted({plane.sample_rate for plane in planes})
    if len(rates) > 1:
        raise UsageError(
            f"The members of {model.spec.system} hear at {' and '.join(map(str, rates))} Hz, but a "
            "waveform graph has one rate. Leave out --waveform, or join members of one rate."
        )


def waveform_graph(model: Model) -> bytes:
    """`Model.score_window` in ONNX."""
    spec, takes, g = model.spec, intake(model), Builder()
    shape: list[int | str] = [2 if takes.channels == 2 else "channels", "frames"]
    g.graph.input.append(helper.make_tensor_value_info("samples", TensorProto.FLOAT, shape))
    networks = [
        read_graph(files["network"], member.name)
        for member, files in zip(spec.members, model.files, strict=True)
    ]
    log_probabilities, novelties = [], []
    for index, (member, network) in enumerate(zip(spec.members, networks, strict=True)):
        images = (g.Unsqueeze(log_mel(g, "samples", plane), [0, 1]) for plane in member.planes)
        outputs = g.include(network.graph, f"{index + 1}.", planes=g.Concat(*images, axis=1))
        log_probabilities.append(g.LogSoftmax(g.Gather(outputs["logits"], 0)))
        familiarity = model.familiarities[index]
        novelties.append(_novelty(g, g.Gather(outputs["embedding"], 0), familiarity))

    weights = np.array([member.weight for member in spec.members])
    shares = weights / weights.sum()
    if spec.fusion == "geometric":
        fused = g.total(log_probabilities, shares)
    else:
        # About the largest, or a class that every member rules out would underflow.
        top = g.Max(*log_probabilities)
        ratios = [g.Exp(g.Sub(each, top)) for each in log_probabilities]
        fused = g.Add(top, g.Log(g.total(ratios, shares)))
    temperature = spec.calibration.temperature if spec.calibration else 1.0
    limit = spec.calibration.unfamiliar_above if spec.calibration else np.inf
    ok, unfamiliar, silent = np.arange(len(STATUSES), dtype=np.int32)
    strange = g.Greater(g.total(novelties, shares), limit)
    status = g.Where(is_silent(g, "samples"), silent, g.Where(strange, unfamiliar, ok))
    g.output("scores", g.Softmax(g.Div(fused, temperature)), TensorProto.FLOAT, [len(spec.classes)])
    g.output("status", status, TensorProto.INT32, [])

    whole = helper.make_model(
        g.graph,
        opset_imports=networks[0].opset_import,
        ir_version=networks[0].ir_version,
        producer_name="soundscene",
    )
    metadata = {"classes": spec.classes, "statuses": STATUSES, **takes._asdict()}
    metadata |= {"window_seconds": spec.window_seconds, "calibrated": bool(spec.calibration)}
    helper.set_model_props(whole, {key: json.dumps(value) for key, value in metadata.items()})
    return whole.SerializeToString()


def _novelty(g: Builder, embedding: Value, familiarity: Familiarity) -> Value:
    """`Familiarity.novelty`."""
    offsets = g.Sub(g.Mul(embedding, familiarity.scale), familiarity.prototypes)
    distance = g.ReduceMin(g.ReduceMean(g.Mul(offsets, offsets), axes=[1]), keepdims=0)
    return g.Sub(g.Log(g.Add(distance, SMALLEST_DISTANCE)), familiarity.usual)
