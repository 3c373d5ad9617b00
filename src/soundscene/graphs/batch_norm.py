"""Fold BatchNorm into the convolution before it, and remember how the two were trained."""

from collections import Counter

import numpy as np
import onnx

from soundscene.graphs.editing import constants, drop_unused, parts, set_constant

# As a convolution's doc_string. Folding gives it a bias, but MACs are counted as it was trained.
FOLDED, FOLDED_WITHOUT_BIAS = "bias, BatchNorm", "no bias, BatchNorm"


def fold_batch_norm(graph: onnx.GraphProto) -> None:
    stored, makers = constants(graph), {node.output[0]: node for node in graph.node}
    nodes = (part for part in parts(graph) if isinstance(part, onnx.NodeProto))
    uses = Counter(name for node in nodes for name in node.input)
    uses.update(output.name for output in graph.output)
    for norm in [node for node in graph.node if node.op_type == "BatchNormalization"]:
        conv = makers.get(norm.input[0])
        if conv is None or conv.op_type != "Conv" or uses[norm.input[0]] > 1:
            continue
        own = [name for name in conv.input[1:] if name]
        if not all(name in stored for name in (*own, *norm.input[1:])):
            continue
        kernels, *bias = (stored[name] for name in own)
        scale, shift, mean, variance = (stored[name] for name in norm.input[1:])
        epsilon = next((each.f for each in norm.attribute if each.name == "epsilon"), 1e-5)
        gain = scale / np.sqrt(variance + np.float32(epsilon))
        conv.input[1:] = names = [f"{norm.output[0]}.{part}" for part in ("weight", "bias")]
        set_constant(graph, names[0], kernels * gain.reshape(-1, *[1] * (kernels.ndim - 1)))
        set_constant(graph, names[1], (sum(bias) - mean) * gain + shift)
        conv.output[0], conv.doc_string = norm.output[0], FOLDED if bias else FOLDED_WITHOUT_BIAS
        graph.node.remove(norm)
    drop_unused(graph)
