import librosa
import numpy as np
import pytest
import torch
from torch import nn

from soundscene import UsageError, load_system
from soundscene.audio import open_audio
from soundscene.features import log_mel
from soundscene.training.networks import build_network, count_parameters
from soundscene.training.networks.inputs import Deltas

PARAMETERS = {
    "mars-type1-mono": 4_046_474,
    "mars-type1-lr": 4_047_050,
    "mars-type1-ms": 4_047_050,
    "mars-type2-mono": 1_440_650,
    "mars-type2-lr": 1_441_994,
    "mars-type2-ms": 1_441_994,
    "cau-deltas-cnn": 1_447_088,
    "cau-hpss-cnn": 1_446_798,
    "cau-deltas-resnet": 1_490_672,
    "cau-hpss-resnet": 1_490_350,
    "cau-deltas-lcnn": 1_050_704,
    "cau-hpss-lcnn": 1_050_126,
    "cau-deltas-inception": 2_088_342,
    "cau-hpss-inception": 2_087_762,
}


@pytest.mark.parametrize(("name", "parameters"), PARAMETERS.items())
def test_parameter_counts(name, parameters):
    assert count_parameters(build_network(load_system(name), 10)) == parameters


@pytest.mark.parametrize(
    ("name", "kernels", "kilobytes", "with_biases"),
    [
        ("cau-small-deltas", 126_528, 494.2, 126_979),
        ("cau-small-hpss", 125_376, 489.8, 125_827),
        ("cau-small-multi-resnet", 126_864, 495.6, 127_539),
        ("cau-small-multi-cnn", 124_304, 485.6, 124_899),
    ],
)
def test_sizes_of_the_small_networks(name, kernels, kilobytes, with_biases):
    network = build_network(load_system(name), 3)
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    weights = sum(layer.weight.numel() for layer in layers)
    assert (weights, round(4 * weights / 1024, 1)) == (kernels, kilobytes)
    assert sum(map(count_parameters, layers)) == with_biases


def test_deltas_are_librosas_on_a_real_clip_to_the_edges(real_data):
    with open_audio(real_data / "binaural" / "tram.flac") as recording:
        samples = np.concatenate(list(recording.blocks()), axis=1)
    planes = log_mel(samples, sample_rate=48_000, mel_scale="htk")
    first = librosa.feature.delta(planes)
    expected = np.concatenate([planes, first, librosa.feature.delta(first)])
    np.testing.assert_allclose(Deltas(2)(torch.from_numpy(planes)[None])[0], expected, atol=1e-4)


def test_hpss_planes_follow_the_deltas_unchanged():
    planes = torch.randn(1, 6, 4, 20, generator=torch.Generator().manual_seed(0))
    stacked = Deltas(2)(planes)
    assert torch.equal(stacked[:, :2], planes[:, :2])
    assert torch.equal(stacked[:, 6:], planes[:, 2:])


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        ("mars-type2-mono", {"bands": 64}, "does not work on one second"),
        ("compact", {"network.name": "resent"}, "Did you mean resnet"),
        ("compact", {"network.name": "no_such_module:net"}, "Cannot import"),
        ("compact", {"network.options.colour": 3}, "colour"),
    ],
)
def test_a_network_that_cannot_work_is_refused(system, settings, message):
    with pytest.raises(UsageError, match=message):
        build_network(load_system(system, settings), 3)
