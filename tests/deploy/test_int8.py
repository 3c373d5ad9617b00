from collections import Counter

import numpy as np
import onnx
import onnxruntime

from soundscene.deploy.graphs import constants, read_graph
from soundscene.deploy.int8 import quantise
from soundscene.deploy.layers import count_layers
from soundscene.model.network import Network


def embeddings(graph, inputs):
    return Network(graph, "test")(np.concatenate(inputs))[1]


def both(untrained, system):
    model, _, inputs = untrained(system)
    graph = model.files[0]["network"]
    return graph, quantise(read_graph(graph, system), inputs, threads=1), inputs


def test_a_network_keeps_its_outputs_in_a_quarter_of_the_bytes(untrained, every_system, tmp_path):
    large, small, inputs = both(untrained, every_system)
    old, new = embeddings(large, inputs), embeddings(small, inputs)
    assert np.std(new - old) < 0.35 * np.std(old - old.mean(axis=0))

    before, after = (count_layers(read_graph(g, "test"), inputs[0], "test") for g in (large, small))
    assert sum(layer.bytes for layer in after) < 0.3 * sum(layer.bytes for layer in before)
    for figure in "macs", "weights":
        assert sum(getattr(x, figure) for x in after) == sum(getattr(x, figure) for x in before)

    # Other runtimes need standard operators, and ONNX Runtime is quick only where it fuses them.
    onnx.checker.check_model(small, full_check=True)
    assert {node.domain for node in onnx.load_from_string(small).graph.node} == {""}
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "run.onnx"), 3
    onnxruntime.InferenceSession(small, options, providers=["CPUExecutionProvider"])
    run = Counter(node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node)
    assert run["QLinearConv"] == sum(layer.operator == "Conv" for layer in before)


def test_no_pair_of_products_can_overflow_16_bits(untrained):
    graph = onnx.load_from_string(both(untrained, "cau-small-deltas")[1]).graph
    stored, makers = constants(graph), {node.output[0]: node for node in graph.node}
    kernels = [stored[makers[n.input[1]].input[0]] for n in graph.node if n.op_type == "Conv"]
    assert {kernel.dtype.name for kernel in kernels} == {"int8"}
    assert 2 * 255 * max(np.abs(kernel.astype(int)).max() for kernel in kernels) < 2**15
