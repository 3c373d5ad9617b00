"""Quantise one network to int8.

The convolutions and all that lies between them run on integers. What comes before them and after
them costs little, and stays in floating point with only its dense weights stored as int8.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from soundscene.graphs.editing import Probe, constants, drop_unused, own_inputs, set_constant

BETWEEN_CONVOLUTIONS = {"Relu", "Clip", "MaxPool", "AveragePool", "Add", "Concat"}
# Without VNNI, x86 adds pairs of products in 16 bits: 2 × 255 × 64 fits, and × 127 does not.
KERNEL_STEPS = 64


Feed = Mapping[str, np.ndarray]


class Channels(NamedTuple):
    """Of each channel of a tensor, over the windows that set the ranges."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray


def quantise(network: onnx.ModelProto, inputs: Iterable[Feed], threads: int) -> bytes:
    """`inputs` are those of the windows that set the ranges. Changes `network`."""
    graph = network.graph
    own_inputs(graph, {"Conv", "Gemm", "MatMul"})
    trunk = _trunk(graph)
    if trunk:
        names = [name for node in trunk for name in _activations(node)]
        seen = _observe(Probe(network, names, threads), inputs)
        _balance_entries(graph, trunk, seen)
        _round_kernels(graph, trunk, seen)
        network = _quantise_trunk(network, trunk, seen)
    _shrink_weights(network.graph)
    return network.SerializeToString()


def shrink_weights(network: onnx.ModelProto) -> bytes:
    """Store the weights as int8, and leave all sums in floating point. Changes `network`."""
    own_inputs(network.graph, {"Conv", "Gemm", "MatMul"})
    _shrink_weights(network.graph)
    return network.SerializeToString()


def _trunk(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The convolutions, and the nodes that can work on their integer results as they are."""
    stored, trunk = constants(graph), []
    integers: set[str] = set()
    for node in graph.node:
        between = node.op_type in BETWEEN_CONVOLUTIONS and integers >= set(_operands(node))
        if between or (node.op_type == "Conv" and node.input[1] in stored):
            trunk.append(node)
            integers.add(node.output[0])
    return trunk


def _operands(node: onnx.NodeProto) -> list[str]:
    return node.input[:1] if node.op_type in ("Conv", "Clip") else list(node.input)


def _activations(node: onnx.NodeProto) -> list[str]:
    return [*_operands(node), node.output[0]]


def _observe(probe: Probe, inputs: Iterable[Feed]) -> dict[str, Channels]:
    rows: dict[str, list[np.ndarray]] = {}
    for feed in inputs:
        for name, value in probe(feed).items():
            flat = value.swapaxes(0, 1).reshape(value.shape[1], -1)
            rows.setdefault(name, []).append(np.array([flat.min(1), flat.max(1), flat.mean(1)]))
    return {
        name: Channels(np.min(r, axis=0)[0], np.max(r, axis=0)[1], np.mean(r, axis=0)[2])
        for name, r in rows.items()
    }


def _balance_entries(
    graph: onnx.GraphProto, trunk: Sequence[onnx.NodeProto], seen: dict[str, Channels]
) -> None:
    """Where floats enter a convolution, scale up the weak channels, and their weights down.

    Deltas are a hundredth the size of a log-mel image, and would round to nothing on its scale.
    The square root shares the difficulty between input and weights (SmoothQuant, Xiao 2023).
    Without this, a briefly trained CAU-ET ResNet changed 19 of 51 labels, and with it one.
    """
    stored, integers = constants(graph), {node.output[0] for node in trunk}
    for node in trunk:
        if node.op_type != "Conv" or node.input[0] in integers:
            continue
        weights, channels = stored[node.input[1]], seen[node.input[0]]
        if not 1 < weights.shape[1] == len(channels.mean):
            continue
        reach = np.maximum(-channels.low, channels.high)
        size = np.abs(weights).swapaxes(0, 1).reshape(len(reach), -1).max(axis=1)
        gain = np.sqrt((size + 1e-4 * size.max() + 1e-12) / (reach + 1e-4 * reach.max() + 1e-12))
        shaped = gain.reshape(-1, *[1] * (weights.ndim - 2))
        set_constant(graph, node.input[1], weights / shaped)
        balanced = f"{node.name}_balanced"
        set_constant(graph, f"{balanced}_gain", shaped)
        scaling = helper.make_node("Mul", [node.input[0], f"{balanced}_gain"], [balanced], balanced)
        graph.node.insert(list(graph.node).index(node), scaling)
        node.input[0] = balanced
        seen[balanced] = Channels(*(values * gain for values in channels))


def _round_kernels(
    graph: onnx.GraphProto, trunk: Sequence[onnx.NodeProto], seen: dict[str, Channels]
) -> None:
    """Put the weights on the quantiser's steps, more carefully than it would by itself.

    Neighbouring inputs are alike, so the errors within a kernel are made to cancel (SQuant, Guo
    2022). The shift that is left in each output's mean goes into its bias (Nagel 2019).
    """
    stored = constants(graph)
    for node in (node for node in trunk if node.op_type == "Conv"):
        weights = stored[node.input[1]]
        outputs, inputs = weights.shape[:2]
        kernels = weights.reshape(outputs, inputs, -1)
        step = np.maximum(np.abs(kernels).max(axis=(1, 2), keepdims=True), 1e-30) / KERNEL_STEPS
        rounded = _round_keeping_sums(kernels / step) * step
        set_constant(graph, node.input[1], rounded.reshape(weights.shape).astype(np.float32))
        if len(node.input) > 2:
            by_group = seen[node.input[0]].mean.reshape(-1, inputs)
            means = by_group.repeat(outputs // len(by_group), axis=0)
            shift = ((kernels - rounded).sum(axis=2) * means).sum(axis=1, dtype=np.float32)
            set_constant(graph, node.input[2], stored[node.input[2]] + shift)


def _round_keeping_sums(values: np.ndarray) -> np.ndarray:
    """Along the last axis, round up as many as keep the sum, those with the largest remainders."""
    whole = np.floor(values)
    remainders = values - whole
    ranks = np.argsort(-remainders, axis=-1).argsort(axis=-1)
    return whole + (ranks < np.rint(remainders.sum(axis=-1, keepdims=True)))


def _quantise_trunk(
    network: onnx.ModelProto, trunk: Sequence[onnx.NodeProto], seen: dict[str, Channels]
) -> onnx.ModelProto:
    from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
    from onnxruntime.quantization.calibrate import TensorsData

    ranges = {name: (np.array(c.low.min()), np.array(c.high.max())) for name, c in seen.items()}
    quantiser = QDQQuantizer(
        onnx.shape_inference.infer_shapes(network),
        per_channel=True,
        reduce_range=True,  # to ±KERNEL_STEPS
        weight_qType=QuantType.QInt8,
        activation_qType=QuantType.QUInt8,
        tensors_range=TensorsData(CalibrationMethod.MinMax, ranges),
        nodes_to_quantize=[node.name for node in trunk],
        nodes_to_exclude=[],
        op_types_to_quantize=["Conv", *BETWEEN_CONVOLUTIONS],
        # A runtime rounds the biases as it loads them. Stored so, they would need a scale each.
        extra_options={"QuantizeBias": False},
    )
    quantiser.quantize_model()
    quantiser.model.topological_sort()
    return quantiser.model.model


def _shrink_weights(graph: onnx.GraphProto) -> None:
    """Those that are still floats."""
    stored = constants(graph)
    for node in list(graph.node):
        if node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[1] not in stored:
            continue
        name, weights = node.input[1], stored[node.input[1]]
        if weights.dtype != np.float32 or (node.op_type != "Conv" and weights.ndim != 2):
            continue
        transposed = any(a.name == "transB" and a.i for a in node.attribute)
        axis = 0 if transposed or node.op_type == "Conv" else 1
        others = tuple(each for each in range(weights.ndim) if each != axis)
        scale = np.maximum(np.abs(weights).max(axis=others, keepdims=True), 1e-30) / 127
        set_constant(graph, f"{name}_int8", np.rint(weights / scale).astype(np.int8))
        set_constant(graph, f"{name}_scale", scale.ravel())
        node.input[1] = f"{name}_restored"
        restoring = helper.make_node(
            "DequantizeLinear", [f"{name}_int8", f"{name}_scale"], [node.input[1]], axis=axis
        )
        graph.node.insert(0, restoring)
    drop_unused(graph)
