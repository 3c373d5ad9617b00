import json

import numpy as np
import onnx
import pytest
import torch
import torchinfo
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import soundscene
from soundscene.deploy.budgets import judge
from soundscene.deploy.layers import Layer, Stored, count_layers
from soundscene.features import Plane, Planes
from soundscene.graphs.editing import read_graph
from soundscene.model import join
from soundscene.training.neural.onnx_export import INPUT, to_onnx


def pytorch_counts(network, planes):
    with FlopCounterMode(display=False) as counter:
        network(torch.from_numpy(planes))
    layers = [m for m in network.modules() if isinstance(m, nn.Conv1d | nn.Conv2d | nn.Linear)]
    return counter.get_total_flops() // 2, sum(layer.weight.numel() for layer in layers)


def torchinfo_macs(network, planes):
    return torchinfo.summary(
        network, input_data=torch.from_numpy(planes), verbose=0
    ).total_mult_adds


def test_macs_are_torchinfos_and_weights_pytorchs(untrained, every_network):
    model, network, inputs = untrained(every_network)
    found = soundscene.info(model, latency=False)
    assert sum(layer.weights for layer in found.layers) == pytorch_counts(network, inputs[0])[1]
    # torchinfo sees layers only, and so not compact's correlations between 16 bands.
    planes = inputs[0].shape[1] * every_network.startswith("compact")
    overlooked = planes * 16 * 16 * (16 + 15)
    assert found.macs_per_second == torchinfo_macs(network, inputs[0]) + overlooked


def test_grouped_and_transposed_convolutions_and_products_over_time_are_counted():
    class Unusual(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.grouped = nn.ConvTranspose2d(1, 6, 3), nn.Conv2d(6, 12, 3, 2, groups=3)
            self.dense = nn.Linear(12, 5)

        def forward(self, x):
            frames = self.dense(self.grouped(self.up(x)).mean(dim=2).transpose(1, 2))
            logits = (frames.transpose(1, 2) @ frames).mean(dim=2) / 100
            return logits, logits.clone()

    network, plane = Unusual(), Plane(sample_rate=16_000, bands=16)
    planes = np.zeros((1, 1, 16, 20), np.float32)
    graph = read_graph(to_onnx(network, Planes((plane,)), "own"), "own")
    layers = count_layers(graph, {INPUT: planes}, "own")
    biases = 6 * 18 * 22 + 12 * 8 * 10
    assert sum(layer.macs for layer in layers) == pytorch_counts(network, planes)[0] + biases


@pytest.mark.parametrize(
    ("system", "parameters"),
    [
        ("cau-small-deltas", 126_979),
        pytest.param("cau-small-hpss", 125_827, marks=pytest.mark.slow),
        pytest.param("cau-small-multi-resnet", 127_539, marks=pytest.mark.slow),
        pytest.param("cau-small-multi-cnn", 124_899, marks=pytest.mark.slow),
    ],
)
def test_the_small_networks_pass_the_2020_budget(untrained, system, parameters):
    verdict = soundscene.info(untrained(system).model, budget="dcase2020", latency=False).budget
    assert (verdict.passed, verdict.limits[0].used) == (True, 4 * parameters)


@pytest.mark.parametrize(
    ("budget", "used"),
    [
        ("dcase2020", [600 + 40 + 40]),
        ("dcase2021", [600 + 40 + 40 + 160]),
        ("dcase2022", [1000 + 10 + 40, 0, 7]),
        ("dcase2024", [1000 + 40 + 40 + 160, 7]),
        ("dcase2025", [1000 + 40 + 40 + 160, 7]),
    ],
)
def test_each_year_counts_by_its_own_rule(budget, used):
    stored = (
        Stored("weight", "int8", values=1000, nonzero=600, bytes=1000),
        Stored("scale", "float32", values=10, nonzero=10, bytes=40),
        Stored("bias", "float32", values=10, nonzero=10, bytes=40),
        Stored("batch_norm", "float32", values=40, nonzero=40, bytes=160),
    )
    verdict = judge([Layer("own", "first", "Conv", 7, stored)], budget)
    assert [limit.used for limit in verdict.limits] == used


@pytest.mark.parametrize(("macs", "passed"), [(30_000_000, True), (30_000_001, False)])
def test_a_limit_may_be_reached_but_not_passed(macs, passed):
    assert judge([Layer("own", "first", "Conv", macs, ())], "dcase2024").passed == passed


def test_a_network_that_cannot_be_counted_passes_no_budget():
    with pytest.raises(soundscene.UsageError, match="uses Einsum"):
        judge([Layer("own", "attention", "Einsum", 0, ())], "dcase2024")


def test_float_weights_fail_the_2022_budget(untrained):
    verdict = soundscene.info(untrained("cau-small-deltas").model, budget="dcase2022").budget
    assert "by 126,528 weights that are not int8" in verdict.failures[0]


def test_an_ensemble_costs_what_its_members_do(untrained):
    models = [untrained(name).model for name in ("compact", "cau-small-deltas")]
    whole = soundscene.info(join(models, weights=[1, 1], fusion="mean"), latency=False)
    parts = [soundscene.info(model, latency=False) for model in models]
    for figure in "parameters", "parameter_bytes", "macs_per_second":
        assert getattr(whole, figure) == sum(getattr(part, figure) for part in parts)


def test_weights_in_another_file_are_not_read(untrained, tmp_path, monkeypatch):
    model = untrained("compact").model
    monkeypatch.chdir(tmp_path)
    network = onnx.load_from_string(model.files[0]["network"])
    onnx.save(network, "outer.onnx", save_as_external_data=True, location="weights.bin")
    files = {**model.files[0], "network": (tmp_path / "outer.onnx").read_bytes()}
    with pytest.raises(soundscene.ModelError, match="weights in another file"):
        soundscene.info(model.changed(files=[files]))


def test_the_command_exits_1_and_says_by_how_much(cli, untrained, tmp_path):
    folder = untrained("cau-small-deltas").model.save(tmp_path / "model").folder
    result = cli("info", folder, "--budget", "dcase2021", "--threads", 1, status=1)
    assert "Over the dcase2021 budget by 379,916 bytes" in result.stderr
    assert "uncalibrated" in result.stdout
    assert "ms a window" in result.stdout

    figures = json.loads(cli("info", folder, "--json", "--budget", "dcase2020").stdout)
    assert figures["classes"] == ["forest", "rain", "street"]
    assert (figures["parameters"], figures["parameter_bytes"]) == (127_875, 507_916)
    assert sum(layer["macs"] for layer in figures["layers"]) == figures["macs_per_second"]


def test_a_mistyped_budget_is_wrong_usage(untrained):
    with pytest.raises(soundscene.UsageError, match="Did you mean dcase2024"):
        soundscene.info(untrained("compact").model, budget="dcase-2024")
