"""Work out beforehand all that a graph computes without looking at its inputs."""

from collections.abc import Collection

import numpy as np
import onnx
from onnx import numpy_helper

from soundscene.graphs.editing import Probe, constants, drop_unused, parts, set_constant

MEASURING = ("Shape", "Size")
# Restored weights would be stored as floats, at up to four times the size.
KEPT = ("DequantizeLinear", "QuantizeLinear")


def fold_weights(model: onnx.ModelProto) -> None:
    """Store what follows from the stored tensors alone, such as a transposed matrix."""
    graph = model.graph
    computed, needed = _foldable(graph, ("Constant",), ())
    if needed:
        alone = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
        steps = (n for n in graph.node if n.op_type == "Constant" or computed >= set(n.output))
        alone.graph.node.extend(steps)
        alone.graph.initializer.extend(graph.initializer)
        _store(graph, computed, Probe(alone, needed)({}))
    drop_unused(graph)


def fold_constants(model: onnx.ModelProto) -> None:
    """Leave no arithmetic on shapes or indices, and note every value's shape. Changes `model`.

    No shape inside the graph may depend on the values of its inputs.
    """
    graph = model.graph
    feed = {each.name: np.zeros(_shape(each), np.float32) for each in graph.input}
    computed, needed = _foldable(graph, (), MEASURING)
    results = [name for node in graph.node for name in node.output if name and name not in computed]
    values = Probe(model, [*needed, *results])(feed)
    _store(graph, computed, {name: values[name] for name in needed})

    _spell_out_reshapes(graph, values)
    _drop_idle(graph, values | feed)
    drop_unused(graph)
    inner = {name for node in graph.node for name in node.output} - {o.name for o in graph.output}
    for name in (name for name in results if name in inner):
        kind = onnx.helper.np_dtype_to_tensor_dtype(values[name].dtype)
        graph.value_info.append(onnx.helper.make_tensor_value_info(name, kind, values[name].shape))


def _foldable(
    graph: onnx.GraphProto, left: Collection[str], also: Collection[str]
) -> tuple[set[str], list[str]]:
    """The values that need no input, and those of them that the rest of the graph takes.

    Operators in `left` stay in the graph, and those in `also` count as needing no input.
    """
    known = {"", *(tensor.name for tensor in graph.initializer)}
    halved = {t.name for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT16}
    computed: set[str] = set()
    running = []
    for node in graph.node:
        branches = any(attribute.HasField("g") for attribute in node.attribute)
        restores = node.op_type in KEPT or not halved.isdisjoint(node.input)
        if node.op_type in also or (known.issuperset(node.input) and not (branches or restores)):
            known.update(node.output)
            computed.update(() if node.op_type in left else node.output)
        else:
            running.append(node)
    nested = [part for node in running for part in parts(node) if isinstance(part, onnx.NodeProto)]
    taken = {name for node in running + nested for name in node.input}
    return computed, sorted(computed & (taken | {output.name for output in graph.output}))


def _store(graph: onnx.GraphProto, computed: set[str], values: dict[str, np.ndarray]) -> None:
    for index in reversed(range(len(graph.node))):
        if computed.issuperset(graph.node[index].output):
            del graph.node[index]
    graph.initializer.extend(numpy_helper.from_array(each, name) for name, each in values.items())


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
