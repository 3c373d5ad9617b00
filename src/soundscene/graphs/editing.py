"""Read a graph, look at the values inside it, and change its stored tensors."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]

from soundscene.errors import ModelError
from soundscene.graphs.runtime import Runner


def read_graph(content: bytes, name: str) -> onnx.ModelProto:
    try:
        network = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ModelError(f"The network {name} is not an ONNX file. Copy it again.") from error
    # The onnx package would fetch such weights from any path that the graph names.
    if any(isinstance(part, onnx.TensorProto) and part.external_data for part in parts(network)):
        raise ModelError(
            f"The network {name} keeps weights in another file, and is refused. "
            "Export it as one file: in PyTorch, with external_data=False."
        )
    return network


def parts(message: Any) -> Iterator[Any]:
    """Every node, tensor and so on in a graph, at any depth."""
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield part
                yield from parts(part)


def constants(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """The stored tensors by name."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            tensors[node.output[0]] = node.attribute[0].t
    return {name: onnx.numpy_helper.to_array(tensor) for name, tensor in tensors.items()}


class Probe:
    """Runs a network and returns the named values inside it, in place of its outputs."""

    def __init__(self, network: onnx.ModelProto, names: Iterable[str], threads: int = 1) -> None:
        self._names = list(dict.fromkeys(names))
        opened = onnx.ModelProto()
        opened.CopyFrom(network)
        outputs = {output.name for output in opened.graph.output}
        opened.graph.output.extend(
            onnx.ValueInfoProto(name=name) for name in self._names if name not in outputs
        )
        self._run = Runner(opened.SerializeToString(), network.graph.name, self._names)
        self._threads = threads

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return dict(zip(self._names, self._run(inputs, threads=self._threads), strict=False))


def set_constant(graph: onnx.GraphProto, name: str, array: np.ndarray) -> None:
    tensor = onnx.numpy_helper.from_array(array, name)
    for existing in graph.initializer:
        if existing.name == name:
            existing.CopyFrom(tensor)
            return
    graph.initializer.append(tensor)


def own_inputs(graph: onnx.GraphProto, operators: Collection[str]) -> None:
    """Give each such node its own copy of its stored inputs, so that they can be changed.

    PyTorch's exporter lets layers share equal tensors, through Identity nodes.
    """
    stored = constants(graph)
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
        if node.op_type in operators:
            for position, name in enumerate(node.input):
                if name in stored:
                    node.input[position] = f"{node.name or node.output[0]}:{position}"
                    set_constant(graph, node.input[position], stored[name])
    drop_unused(graph)


def drop_unused(graph: onnx.GraphProto) -> None:
    used = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if used.isdisjoint(node.output):
            del graph.node[index]
        else:
            nested = (part for part in parts(node) if isinstance(part, onnx.NodeProto))
            used.update(*(each.input for each in (node, *nested)))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    del graph.value_info[:]
