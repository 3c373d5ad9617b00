"""Write an ONNX graph as expressions."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from soundscene.deploy.graphs import parts

Value = str
"""The name of a tensor in the graph."""


class Builder:
    """`g.Add(x, 1.0)` adds that ONNX node and returns its result.

    An operand that is not a `Value` is stored, with float64 as float32. The same constant or the
    same expression asked for twice is made once, so members share what they have in common.
    """

    def __init__(self) -> None:
        self.graph = onnx.GraphProto(name="waveform")
        self._made: dict[object, Value] = {}

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return partial(self._node, operator)

    def total(self, values: list[Value], weights: ArrayLike) -> Value:
        """The weighted sum."""
        return self.Sum(*map(self.Mul, values, np.asarray(weights)))

    def include(self, graph: onnx.GraphProto, prefix: str, **inputs: Value) -> dict[str, Value]:
        """Take in another graph with these `inputs`, and return its outputs by name.

        Its names are replaced by numbers: PyTorch's would be a fifth of a small model's file.
        """
        names: dict[str, Value] = defaultdict(lambda: f"{prefix}{len(names)}", {"": "", **inputs})
        outputs = {output.name: names[output.name] for output in graph.output}
        for part in parts(graph):
            if isinstance(part, onnx.NodeProto):
                part.input[:] = [names[name] for name in part.input]
                part.output[:] = [names[name] for name in part.output]
                part.ClearField("name")
            elif isinstance(part, onnx.TensorProto | onnx.ValueInfoProto):
                part.name = names[part.name]
        self.graph.node.extend(graph.node)
        self.graph.initializer.extend(graph.initializer)
        return outputs

    def output(self, name: str, value: Value, dtype: int, shape: list[int]) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, dtype, shape))

    def _node(self, operator: str, *operands: Value | ArrayLike, **attributes: Any) -> Value:
        inputs = [each if isinstance(each, str) else self._stored(each) for each in operands]
        key = operator, *inputs, repr(attributes)
        if key not in self._made:
            self._made[key] = name = f"{operator}_{len(self._made)}"
            self.graph.node.append(helper.make_node(operator, inputs, [name], **attributes))
        return self._made[key]

    def _stored(self, values: ArrayLike) -> Value:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._made:
            self._made[key] = name = f"constant_{len(self._made)}"
            self.graph.initializer.append(numpy_helper.from_array(array, name))
        return self._made[key]
