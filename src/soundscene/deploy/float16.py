"""Store a model's numbers in float16. They are widened as it loads, and all sums stay float32."""

import numpy as np
import onnx

from soundscene.graphs.editing import read_graph
from soundscene.model import Model


def float16_model(model: Model) -> Model:
    """Members that are not float32 stay as they are."""
    members, files = list(model.spec.members), list(model.files)
    for index, member in enumerate(members):
        if member.precision == "float32":
            network = read_graph(files[index]["network"], member.name)
            _halve(network.graph)
            files[index] = {**files[index], "network": network.SerializeToString()}
            members[index] = member.model_copy(update={"precision": "float16"})
    return model.changed(members=tuple(members), files=files)


def _halve(graph: onnx.GraphProto) -> None:
    limits = np.finfo(np.float16)
    for tensor in graph.initializer:
        if tensor.data_type != onnx.TensorProto.FLOAT:
            continue
        name, values = tensor.name, onnx.numpy_helper.to_array(tensor)
        # A formula's single constants, and what float16 has no room for, keep their digits.
        largest = float(np.abs(values).max()) if values.size > 1 else np.inf
        if largest > float(limits.max) or 0 < largest < float(limits.smallest_normal):
            continue
        tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}_float16"))
        widening = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, widening)
