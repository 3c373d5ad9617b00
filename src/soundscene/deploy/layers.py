"""Count the stored numbers and the multiply-accumulates of each layer of an exported graph.

MACs are counted as DCASE counts them, with torchinfo on the network as it was trained: adding a
bias is one, and a normalisation costs its parameters once. Products that torchinfo overlooks, such
as attention's, count too.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np
import onnx

from soundscene.graphs.batch_norm import FOLDED, FOLDED_WITHOUT_BIAS
from soundscene.graphs.editing import Probe, constants

Kind = Literal["weight", "bias", "batch_norm", "scale", "other"]
Shape = tuple[int, ...]


def _recurrent(inputs: list[Shape], output: Shape) -> int:
    return prod(inputs[0][:2]) * sum(map(prod, inputs[1:]))


MACS: dict[str, Callable[[list[Shape], Shape], int]] = {
    "Conv": lambda inputs, output: prod(output) * prod(inputs[1][1:]),
    "ConvTranspose": lambda inputs, output: prod(inputs[0]) * prod(inputs[1][1:]),
    "Gemm": lambda inputs, output: output[0] * prod(inputs[1]),
    "MatMul": lambda inputs, output: prod(output) * inputs[0][-1],
    "RNN": _recurrent,
    "GRU": _recurrent,
    "LSTM": _recurrent,
}
RECURRENT = {"RNN", "GRU", "LSTM"}
SCALING = {"BatchNormalization", "InstanceNormalization", "LayerNormalization", "PRelu"}
UNCOUNTABLE = {"Einsum", "If", "Loop", "Scan"}
QUANTISING = {"QuantizeLinear", "DequantizeLinear"}


@dataclass(frozen=True)
class Stored:
    """One tensor in the file. A `scale` is a scale or a zero point of quantisation."""

    kind: Kind
    dtype: str
    values: int
    nonzero: int
    bytes: int


@dataclass(frozen=True)
class Layer:
    member: str
    name: str
    operator: str
    macs: int
    stored: tuple[Stored, ...]

    @property
    def weights(self) -> int:
        return sum(tensor.values for tensor in self.stored if tensor.kind == "weight")

    @property
    def parameters(self) -> int:
        return sum(tensor.values for tensor in self.stored if tensor.kind != "scale")

    @property
    def bytes(self) -> int:
        return sum(tensor.bytes for tensor in self.stored)


def count_layers(
    network: onnx.ModelProto, inputs: Mapping[str, np.ndarray], member: str
) -> list[Layer]:
    """The layers that store or multiply anything, for these `inputs`.

    Each stored tensor is counted once, with the first layer that it reaches.
    """
    nodes = network.graph.node
    counted = [node for node in nodes if node.op_type in MACS or node.op_type in SCALING]
    # A run gives every shape, where inference stops at the first one that depends on a value.
    names = (name for node in counted for name in [*_operands(node), _result(node)])
    shapes = {name: value.shape for name, value in Probe(network, names)(inputs).items()}

    unclaimed = _numbers(network.graph)
    fixed = {name: [name] for name in constants(network.graph)}  # and the tensors behind each
    scales = {name for node in nodes if node.op_type in QUANTISING for name in node.input[1:]}

    def claim(names: list[str], kind: Kind) -> Iterator[Stored]:
        for name in names:
            if (array := unclaimed.pop(name, None)) is not None:
                role = "scale" if name in scales else kind
                nonzero = int(np.count_nonzero(array))
                yield Stored(role, array.dtype.name, array.size, nonzero, array.nbytes)

    layers = []
    for node in nodes:
        taken = [name for name in node.input if name]
        if node.op_type == "Constant" or (node.op_type in QUANTISING and taken[0] not in fixed):
            continue
        if all(name in fixed for name in taken):
            fixed |= {output: [t for name in taken for t in fixed[name]] for output in node.output}
            continue
        stored = tuple(
            tensor
            for position, name in enumerate(node.input)
            for tensor in claim(fixed.get(name, []), _kind(node.op_type, position))
        )
        macs = _macs(node, shapes)
        if stored or macs or node.op_type in UNCOUNTABLE:
            layers.append(Layer(member, _short_name(node), node.op_type, macs, stored))
    if ranges := tuple(claim(sorted(scales), "scale")):
        layers.append(Layer(member, "ranges of activations", "QuantizeLinear", 0, ranges))
    return layers


def _macs(node: onnx.NodeProto, shapes: Mapping[str, Shape]) -> int:
    if node.op_type not in (*MACS, *SCALING):
        return 0
    inputs, output = [shapes[name] for name in _operands(node)], shapes[_result(node)]
    if node.op_type in SCALING:
        return sum(map(prod, inputs[1:]))
    macs = MACS[node.op_type](inputs, output)
    if node.op_type in RECURRENT:
        return macs
    if len(inputs) > 2 and node.doc_string != FOLDED_WITHOUT_BIAS:
        macs += prod(output)
    return macs + (2 * output[1] if node.doc_string in (FOLDED, FOLDED_WITHOUT_BIAS) else 0)


def _numbers(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """Stored tensors, but for shapes, axes and the single constants of a formula."""
    initializers = {tensor.name for tensor in graph.initializer}
    return {
        name: array
        for name, array in constants(graph).items()
        if array.dtype not in (np.int64, np.bool_) and (array.size > 1 or name in initializers)
    }


def _operands(node: onnx.NodeProto) -> list[str]:
    """The input, the weights and any bias."""
    return [name for name in node.input[: 4 if node.op_type in RECURRENT else 3] if name]


def _result(node: onnx.NodeProto) -> str:
    return next(name for name in node.output if name)


def _kind(operator: str, position: int) -> Kind:
    if operator in MACS:
        return "weight" if position < (3 if operator in RECURRENT else 2) else "bias"
    return "batch_norm" if operator == "BatchNormalization" else "other"


def _short_name(node: onnx.NodeProto) -> str:
    """PyTorch's `/body.1/body.1.0/Conv` as `body.1.0`."""
    path: list[str] = []
    for step in node.name.split("/")[1:-1]:
        if path and step.startswith(path[-1] + "."):
            path.pop()
        path.append(step)
    return ".".join(path) or node.name
