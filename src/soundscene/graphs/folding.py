"""Work out beforehand all that a graph of fixed shapes computes without looking at its inputs."""

import numpy as np
import onnx
from onnx import numpy_helper

from soundscene.graphs.editing import Probe, constants, drop_unused, parts, set_constant

MEASURING = ("Shape", "Size")
# Restored weights would be stored as floats, at four times the size.
KEPT = ("DequantizeLinear", "QuantizeLinear")


def fold_constants(model: onnx.ModelProto) -> None:
    """Leave no arithmetic on shapes or indices, and note every value's shape. Changes `model`.

    No shape inside the graph may depend on the values of its inputs.
    """
    graph = model.graph
    feed = {each.name: np.zeros(_shape(each), np.float32) for each in graph.input}
    known = {"", *(tensor.name for tensor in graph.initializer)}
    computed, running = set(), []
    for node in graph.node:
        branches = any(attribute.HasField("g") for attribute in node.attribute)
        foldable = known.issuperset(node.input) and not branches and node.op_type not in KEPT
        if foldable or node.op_type in MEASURING:
            known.update(node.output)
            computed.update(node.output)
        else:
            running.append(node)
    nested = [part for node in running for part in parts(node) if isinstance(part, onnx.NodeProto)]
    needed = sorted(computed & {name for node in running + nested for name in node.input})
    results = [name for node in running for name in node.output if name]
    values = Probe(model, [*needed, *results])(feed)
    for index in reversed(range(len(graph.node))):
        if computed.issuperset(graph.node[index].output):
            del graph.node[index]
    graph.initializer.extend(numpy_helper.from_array(values[name], name) for name in needed)

    _spell_out_reshapes(graph, values)
    _drop_idle(graph, values | feed)
    drop_unused(graph)
    inner = {name for node in graph.node for name in node.output} - {o.name for o in graph.output}
    for name in (name for name in results if name in inner):
        kind = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
        graph.value_info.append(onnx.helper.make_tensor_value_info(name, kind, values[name].shape))


def _spell_out_reshapes(graph: onnx.GraphProto, values: dict[str, np.ndarray]) -> None:
    """One operator for four, with no 0 or −1 for a converter to work out."""
    for node in graph.node:
        if node.op_type in ("Flatten", "Reshape", "Squeeze", "Unsqueeze"):
            shape = np.array(values[node.output[0]].shape, np.int64)
            set_constant(graph, name := f"shape_{'x'.join(map(str, shape))}", shape)
            node.CopyFrom(onnx.helper.make_node("Reshape", [node.input[0], name], node.output))


def _drop_idle(graph: onnx.GraphProto, values: dict[str, np.ndarray]) -> None:
    """Pass over the nodes that, at these shapes, give their input back."""
    stored = constants(graph)
    same: dict[str, str] = {}
    for node in graph.node:
        node.input[:] = [same.get(name, name) for name in node.input]
        before, after = values.get(node.input[0]), values[node.output[0]]
        if before is None or before.shape != after.shape:
            continue
        idle = node.op_type in ("Identity", "Reshape", "Expand")
        if node.op_type == "Slice":
            steps = stored.get(node.input[4], np.array(-1)) if node.input[4:] else np.array(1)
            idle = bool((steps == 1).all())
        if node.op_type == "Gather" and (indices := stored.get(node.input[1])) is not None:
            idle = np.array_equal(indices, np.arange(indices.size))
        if idle:
            same[node.output[0]] = node.input[0]


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
