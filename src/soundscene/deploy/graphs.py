"""Read a member's ONNX graph, and look at the values inside it."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from soundscene.errors import ModelError
from soundscene.model.network import open_session


def read_graph(content: bytes, name: str) -> onnx.ModelProto:
    try:
        network = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ModelError(f"The network {name} is not an ONNX file. Copy it again.") from error
    # The onnx package would fetch such weights from any path that the graph names.
    if any(isinstance(part, onnx.TensorProto) and part.external_data for part in parts(network)):
        raise ModelError(f"The network {name} keeps weights in another file, and is refused.")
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
        self._session = open_session(opened.SerializeToString(), threads)

    def __call__(self, planes: np.ndarray) -> dict[str, np.ndarray]:
        values = self._session.run(self._names, {"planes": planes})
        return dict(zip(self._names, values, strict=False))
