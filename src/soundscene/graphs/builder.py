"""Write an ONNX graph as expressions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, inliner, numpy_helper, version_converter

from soundscene.graphs.editing import parts

OPSET = 17

Value = str
"""The name of a tensor in the graph."""


class Builder:
    """`g.Add(x, 1.0)` adds that ONNX node and returns its result.

    An operand that is not a `Value` is stored, with float64 as float32. The same constant or the
    same expression asked for twice is made once, so members share what they have in common.
    `to_include` are the graphs that will be taken in: the newest decides the opset.
    """

    def __init__(self, name: str, to_include: Iterable[onnx.ModelProto] = ()) -> None:
        self.graph = onnx.GraphProto(name=name)
        self._opsets = {"": OPSET}
        for opset in (opset for model in to_include for opset in model.opset_import):
            self._opsets[opset.domain] = max(opset.version, self._opsets.get(opset.domain, 0))
        self._made: dict[object, Value] = {}

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return partial(self._node, operator)

    def total(self, values: list[Value], weights: ArrayLike) -> Value:
        """The weighted sum."""
        return reduce(self.Add, map(self.Mul, values, np.asarray(weights)))

    def include(
        self, model: onnx.ModelProto, prefix: str, inputs: Mapping[str, Value]
    ) -> dict[str, Value]:
        """Take in another graph, which is spent, with these `inputs`. Returns its outputs by name.

        Its values' names become numbers: PyTorch's would be a fifth of a small model's file.
        """
        if model.functions:
            model = inliner.inline_local_functions(model)
        if any(not each.domain and each.version < self._opsets[""] for each in model.opset_import):
            model = version_converter.convert_version(model, self._opsets[""])
        graph = model.graph
        names: dict[str, Value] = defaultdict(lambda: f"{prefix}{len(names)}", {"": "", **inputs})
        outputs = {output.name: names[output.name] for output in graph.output}
        nested = (p for node in graph.node for p in parts(node) if isinstance(p, onnx.GraphProto))
        for each in [graph, *nested]:
            for node in each.node:
                node.input[:] = [names[name] for name in node.input]
                node.output[:] = [names[name] for name in node.output]
                node.name = node.name and prefix + node.name
            for value in (*each.initializer, *each.input, *each.output, *each.value_info):
                value.name = names[value.name]
        self.graph.node.extend(graph.node)
        self.graph.initializer.extend(graph.initializer)
        return outputs

    def input(self, name: str, shape: Sequence[int | str]) -> Value:
        self.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        return name

    def output(
        self,
        name: str,
        value: Value,
        shape: Sequence[int | str],
        dtype: int = onnx.TensorProto.FLOAT,
    ) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, dtype, shape))

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid(*each) for each in self._opsets.items()]
        version = helper.find_min_ir_version_for(opsets, ignore_unknown=True)
        return helper.make_model(
            self.graph, opset_imports=opsets, ir_version=version, producer_name="soundscene"
        )

    def _node(self, operator: str, *operands: Value | ArrayLike, **attributes: Any) -> Value:
        if "axes" in attributes and self._opsets[""] > OPSET:  # Reductions changed in opset 18.
            operands = (*operands, attributes.pop("axes"))
        inputs = [each if isinstance(each, str) else self._stored(each) for each in operands]
        key = operator, *inputs, repr(attributes)
        if key not in self._made:
            self._made[key] = name = f"{operator}_{len(self._made)}"
            self.graph.node.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return self._made[key]

    def _stored(self, values: ArrayLike) -> Value:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._made:
            self._made[key] = name = f"constant_{len(self._made)}"
            self.graph.initializer.append(numpy_helper.from_array(array, name))
        return self._made[key]
