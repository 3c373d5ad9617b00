from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

import soundscene
from soundscene.deploy.int8 import quantise, shrink_weights
from soundscene.deploy.layers import count_layers
from soundscene.features import Planes, make_inputs
from soundscene.graphs.builder import Builder
from soundscene.graphs.editing import constants, read_graph
from soundscene.graphs.runtime import Runner
from soundscene.systems import HeadSystem
from soundscene.training.neural.onnx_export import INPUT, to_onnx

HEADS = [system.name for system in soundscene.list_systems() if isinstance(system, HeadSystem)]


def relative_error(large, small, inputs, output="logits"):
    """Against how much the output differs from clip to clip."""
    runners = (Runner(graph, "test", [output]) for graph in (large, small))
    old, new = (np.concatenate([run(feed)[0] for feed in inputs]) for run in runners)
    return np.sqrt(np.mean((new - old) ** 2) / old.var(axis=0).mean())


def both(untrained, system):
    model, _, inputs = untrained(system)
    graph, inputs = model.files[0]["network"], [{INPUT: planes} for planes in inputs]
    return graph, quantise(read_graph(graph, system), inputs, threads=1), inputs


def test_a_network_keeps_its_outputs_in_a_third_of_the_bytes(untrained, every_network, tmp_path):
    large, small, inputs = both(untrained, every_network)
    # Untrained, a network hardly tells the clips apart: a last bit moves this by 0.02.
    assert 0 < relative_error(large, small, inputs) < 0.4
    if every_network not in ("compact", "compact-binaural"):  # Theirs has no weights.
        assert 0 < relative_error(large, small, inputs, "embedding") < 0.35

    before, after = (count_layers(read_graph(g, "test"), inputs[0], "test") for g in (large, small))
    share = 0.36 if every_network == "compact-binaural" else 0.33  # Its statistics stay floats.
    assert sum(layer.bytes for layer in after) < share * sum(layer.bytes for layer in before)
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


@pytest.mark.parametrize("system", HEADS)
def test_a_head_keeps_its_logits_with_every_weight_in_int8(system, scenes, windows, tmp_path):
    model = soundscene.train(scenes, tmp_path / "model", system=system, threads=1)
    large, kinds = model.files[0]["network"], model.spec.members[0].inputs
    small = shrink_weights(read_graph(large, system))
    made = (make_inputs(window, model.inputs)[0] for window in windows)
    inputs = [{name: each[kind][None] for name, kind in kinds.items()} for each in made]
    assert 0 < relative_error(large, small, inputs) < 0.35

    onnx.checker.check_model(small, full_check=True)
    before, after = (count_layers(read_graph(g, "test"), inputs[0], "test") for g in (large, small))
    assert {t.dtype for layer in after for t in layer.stored if t.kind == "weight"} == {"int8"}
    for figure in "macs", "weights":
        assert sum(getattr(x, figure) for x in after) == sum(getattr(x, figure) for x in before)


def test_a_trained_compact_keeps_its_logits(model, windows):
    [kind], large = model.inputs, model.files[0]["network"]
    inputs = [{INPUT: make_inputs(window, [kind])[0][kind][None]} for window in windows]
    small = quantise(read_graph(large, "compact"), inputs, threads=1)
    assert 0 < relative_error(large, small, inputs) < 0.02


def test_a_weak_input_channel_is_not_rounded_away():
    """As in a network that has learnt to lean on its deltas."""
    g, rng = Builder("deltas"), np.random.default_rng(0)
    sizes = np.float32([1, 0.001]).reshape(1, 2, 1, 1)
    kernels = rng.standard_normal((4, 2, 3, 3), np.float32) / sizes
    g.output("logits", g.Flatten(g.Conv(g.input(INPUT, [1, 2, 3, 3]), kernels)), [1, 4])
    large = g.model().SerializeToString()
    inputs = [{INPUT: sizes * rng.standard_normal((1, 2, 3, 3), np.float32)} for _ in range(50)]
    small = quantise(read_graph(large, "deltas"), inputs, threads=1)
    assert 0 < relative_error(large, small, inputs) < 0.3


def test_no_pair_of_products_can_overflow_16_bits(untrained):
    graph = onnx.load_from_string(both(untrained, "cau-small-deltas")[1]).graph
    stored, makers = constants(graph), {node.output[0]: node for node in graph.node}
    kernels = [stored[makers[n.input[1]].input[0]] for n in graph.node if n.op_type == "Conv"]
    assert {kernel.dtype.name for kernel in kernels} == {"int8"}
    assert 2 * 255 * max(np.abs(kernel.astype(int)).max() for kernel in kernels) < 2**15


class OwnNetwork(nn.Module):
    """Layers that no built-in network has, in the places that users put them."""

    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(
            nn.Conv2d(1, 8, 3, bias=False),
            nn.ReLU6(),
            nn.Conv2d(8, 16, 3, groups=8),
            nn.AvgPool2d(2),
            nn.Hardswish(),
        )
        self.line, self.memory = nn.Conv1d(16, 12, 3), nn.GRU(12, 10, batch_first=True)
        self.dense = nn.Linear(10, 3)

    def forward(self, x):
        frames = self.line(self.image(x / 4 + 2).mean(dim=2)).transpose(1, 2)
        return self.dense(self.memory(frames)[0]).mean(dim=1), frames[:, 0]


def test_a_users_own_network_is_quantised_and_counted(untrained):
    model, _, inputs = untrained("cau-small-deltas")
    inputs = [{INPUT: planes[:, :1]} for planes in inputs]
    torch.manual_seed(0)
    # Untrained, its logits differ by 0.001 between clips, which one rounded weight can outweigh.
    network, batch = OwnNetwork(), torch.from_numpy(np.concatenate([i[INPUT] for i in inputs]))
    optimizer, labels = torch.optim.Adam(network.parameters(), 0.01), torch.arange(len(batch)) % 3
    for _ in range(20):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(batch)[0], labels).backward()
        optimizer.step()
    large = to_onnx(network, Planes(model.inputs[0].planes[:1]), "own")
    small = quantise(read_graph(large, "own"), inputs, threads=1)
    assert 0 < relative_error(large, small, inputs) < 0.1

    layers = count_layers(read_graph(small, "own"), {INPUT: inputs[0][INPUT][..., :24]}, "own")
    types = {layer.operator: layer.stored[0].dtype for layer in layers if layer.weights}
    assert types == {"Conv": "int8", "GRU": "float32", "MatMul": "int8"}
    frames, gates = (24 - 4) // 2 - 2, 3
    assert [x.macs for x in layers if x.operator == "GRU"] == [frames * gates * 10 * (12 + 10 + 2)]


def test_the_rounding_errors_of_a_kernel_cancel(untrained):
    model = untrained("cau-small-deltas").model
    large = onnx.load_from_string(model.files[0]["network"]).graph
    small = onnx.load_from_string(both(untrained, "cau-small-deltas")[1]).graph
    old, new = ([node for node in g.node if node.op_type == "Conv"][-1] for g in (large, small))
    (restoring,) = (node for node in small.node if node.output[0] == new.input[1])
    steps, scale = (constants(small)[name] for name in restoring.input[:2])
    errors = constants(large)[old.input[1]] / scale[:, None, None, None] - steps
    assert np.abs(errors).max() < 1
    assert np.abs(errors.sum(axis=(2, 3))).max() < 0.501
