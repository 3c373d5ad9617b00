from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
import torch

from soundscene.audio import Window
from soundscene.features import make_inputs
from soundscene.model import Model
from soundscene.model.familiarity import Familiarity
from soundscene.model.provenance import Provenance
from soundscene.model.spec import Member, ModelSpec, Origin
from soundscene.systems import NetworkSystem, list_systems, load_system
from soundscene.training.networks import build_network, count_parameters
from soundscene.training.neural.onnx_export import INPUT, to_onnx
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

CLASSES = ("forest", "rain", "street")
QUICK = {"compact", "cp-mobile", "cau-small-deltas", "cau-deltas-lcnn", "mars-type2-ms"}


class Untrained(NamedTuple):
    model: Model
    network: torch.nn.Module
    inputs: list[np.ndarray]


@pytest.fixture(
    params=[
        pytest.param(system.name, marks=() if system.name in QUICK else pytest.mark.slow)
        for system in list_systems()
        if isinstance(system, NetworkSystem)
    ]
)
def every_network(request):
    return request.param


@pytest.fixture(scope="session")
def windows():
    """One second of each synthetic scene, from four locations."""
    sounds = (synthesise(scene, location, 0, 1) for location in range(4) for scene in CLASSES)
    return [Window(sound.astype(np.float32), SAMPLE_RATE, 0.0, 1.0) for sound in sounds]


@pytest.fixture(scope="session")
def untrained(windows):
    """`untrained(system)` has random weights, and the statistics of `windows` in its layers."""

    @cache
    def make(name, **front_end):
        system = load_system(name, {f"front_end.{key}": value for key, value in front_end.items()})
        planes = system.front_end.input
        inputs = [make_inputs(window, [planes])[0][planes][None] for window in windows]
        batch = torch.from_numpy(np.concatenate(inputs))
        torch.manual_seed(0)
        network = build_network(system, len(CLASSES))
        if network.standardise is not None:
            network.standardise.set(batch.mean(dim=(0, 3)), batch.std(dim=(0, 3)))
        with torch.no_grad():
            for layer in network.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.reset_parameters()  # Some start at zero, which would hide their input.
                if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                    layer.momentum = None
                    if layer.affine:
                        layer.weight.uniform_(0.5, 1.5), layer.bias.uniform_(-0.3, 0.3)
            network(batch)
            embeddings = network.eval()(batch)[1].numpy()
        files = {
            "network": to_onnx(network, planes, name),
            "weights": b"",
            "familiarity": Familiarity.fit(embeddings, embeddings).to_bytes(),
            "provenance": Provenance().to_bytes(),
        }
        origin = Origin(
            **dict.fromkeys(["seed", "clips", "kept_epoch", "seconds"], 0),
            **dict.fromkeys(["fingerprint", "data_fingerprint"], ""),
            system=system.recipe,
            trained_on="train",
            devices=(),
            history=(),
            versions={},
        )
        size = count_parameters(network)
        member = Member(name=name, inputs={INPUT: planes}, parameters=size, origin=origin)
        spec = ModelSpec(system=name, classes=CLASSES, window_seconds=1.0, members=(member,))
        return Untrained(Model(spec, [files], threads=1), network, inputs)

    return make


@pytest.fixture(scope="session")
def shipped(made_once, model):
    """`compact` with its waveform and streaming graphs. Do not change it."""
    import soundscene

    return made_once(
        "shipped", lambda out: soundscene.export(model, out, waveform=True, streaming=True)
    )
