import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load as load_tensors
from torch import nn

import soundscene
from soundscene import UsageError
from soundscene.features import Plane, Planes
from soundscene.graphs.runtime import Runner
from soundscene.training.networks import Classifier, build_network
from soundscene.training.networks.layers import global_average
from soundscene.training.neural import onnx_export
from soundscene.training.neural.onnx_export import INPUT, to_onnx
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

PLANES = Planes((Plane(sample_rate=16_000, bands=16),))
TRANSFORMER = """
from torch import nn

class Transformer(nn.Module):
    def __init__(self, channels, classes, bands):
        super().__init__()
        self.frames, self.head = nn.Linear(channels * bands, 16), nn.Linear(16, classes)
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def forward(self, x):
        return self.head(self.encoder(self.frames(x.flatten(1, 2).transpose(1, 2))).mean(1))
"""


@pytest.fixture
def exports(monkeypatch):
    """Each call of PyTorch's exporter."""
    calls, export = [], torch.onnx.export
    monkeypatch.setattr(torch.onnx, "export", lambda *a, **k: calls.append(a) or export(*a, **k))
    return calls


def test_a_stock_transformer_trains_and_predicts_at_two_lengths(
    scenes, tmp_path, monkeypatch, exports
):
    (tmp_path / "own_transformer.py").write_text(TRANSFORMER)
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"network.name": "own_transformer:Transformer", "standardise": True}
    system = soundscene.load_system("compact", settings | {"device_share": 0})
    model = soundscene.train(scenes, tmp_path / "model", system=system, epochs=6, threads=1)
    assert len(exports) == 1  # for the trial, the validated run and the retraining
    assert str(tmp_path).encode() not in model.files[0]["network"]
    assert sys.prefix.encode() not in model.files[0]["network"]

    network = build_network(system, 3).eval()
    network.load_state_dict(load_tensors(model.files[0]["weights"]), strict=False)
    for seconds in (1, 1.7):
        samples = synthesise("rain", 9, 0, seconds)
        assert model.predict(samples, sample_rate=SAMPLE_RATE).label == "rain"
        planes = torch.randn(3, *model.inputs[0].shape(seconds))
        [logits] = Runner(model.files[0]["network"], "own", ["logits"])({INPUT: planes.numpy()})
        np.testing.assert_allclose(logits, network(planes)[0].detach(), atol=1e-4)

    options = {"int8": True, "waveform": True, "streaming": True, "budget": "dcase2022"}
    made = soundscene.export(model, tmp_path / "small", data=scenes, **options)
    assert made.agreement.same_label == 1


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(16, 4, 2, batch_first=True, bidirectional=True)
        self.lstm, self.rnn = nn.LSTM(8, 4, 2), nn.RNN(4, 3, nonlinearity="relu", bias=False)

    def forward(self, x):
        frames, state = self.gru(x[:, 0].transpose(1, 2) / 10)
        frames, (hidden, cell) = self.lstm(frames.transpose(0, 1), (state[:2], state[2:]))
        return self.rnn(frames)[0].mean(0), hidden[0] + 2 * cell[1]


def test_recurrent_layers_take_any_length():
    torch.manual_seed(0)
    network = Recurrent()
    run = Runner(to_onnx(network, PLANES, "own"), "own", ["logits", "embedding"])
    for planes in (10 * torch.randn(3, 1, 16, 16), 10 * torch.randn(1, 1, 16, 99)):
        for exported, expected in zip(run({INPUT: planes.numpy()}), network(planes), strict=True):
            np.testing.assert_allclose(exported, expected.detach(), atol=1e-5)


class Small(nn.Module):
    def __init__(self, finish=lambda logits, x: logits):
        super().__init__()
        self.layers, self.finish = (
            nn.Sequential(nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3)),
            finish,
        )

    def forward(self, x):
        return self.finish(self.layers(x).mean((2, 3)), x)


def test_a_network_for_one_length_only_is_refused():
    body = nn.Sequential(nn.Flatten(), nn.Linear(16 * 16, 3))
    with pytest.raises(UsageError, match=r"must take any length, but fails on 3\.3 s"):
        to_onnx(Classifier(None, None, body), PLANES, "own")


def assert_exports(body):
    network, planes = Classifier(None, None, body), torch.randn(2, 1, 16, 20)
    [logits] = Runner(to_onnx(network, PLANES, "own"), "own", ["logits"])({INPUT: planes.numpy()})
    np.testing.assert_allclose(logits, network(planes)[0].detach(), atol=1e-5)


def test_a_later_process_needs_no_exporter_for_other_weights_and_classes(exports, monkeypatch):
    def stock(classes):
        layers = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), global_average(), nn.Linear(4, classes)
        return nn.Sequential(*layers)

    assert_exports(stock(3))
    monkeypatch.setattr(onnx_export, "_layouts", {})
    exports.clear()
    trained = stock(5)
    trained[1].momentum = 0.5
    trained(torch.randn(4, 1, 16, 20) + 3)  # Its BatchNorm's tensors were equal, and now differ.
    assert_exports(trained)
    assert not exports


def test_a_network_that_only_looks_the_same_is_exported_afresh():
    assert_exports(Small())
    assert_exports(Small(lambda logits, x: -logits))


@pytest.mark.parametrize(
    "finish",
    [
        lambda logits, x: logits if x.shape[3] > 20 else -logits,
        lambda logits, x: logits if x.mean() > 0 else 2 * logits,
    ],
)
def test_a_network_that_branches_is_refused(finish, capfd):
    with pytest.raises(UsageError, match="not branch on the size or the values"):
        to_onnx(Classifier(None, None, Small(finish)), PLANES, "own")
    assert capfd.readouterr() == ("", "")
