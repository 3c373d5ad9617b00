"""Each built-in system trains, saves, reloads and predicts what its trained weights do."""

import numpy as np
import pytest
import torch
from safetensors.torch import load as load_tensors

import soundscene
from soundscene.audio import Window, write_wav
from soundscene.encoders import load_encoder
from soundscene.features import make_inputs
from soundscene.model.calibration import calibrated
from soundscene.model.fusion import fuse
from soundscene.systems import HeadSystem, members_of
from soundscene.training.heads.ridge import blocks_of, scores_of
from soundscene.training.heads.state import HeadState
from soundscene.training.networks import build_network
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise

QUICK = {"cau-deltas-lcnn", "cau-small-deltas", "cau-small-multi-cnn"}


@pytest.fixture(scope="module")
def tiny(made_once):
    def make(folder):
        for scene in ("forest", "street"):
            (folder / scene).mkdir(parents=True)
            for place in range(3):
                write_wav(
                    folder / scene / f"{place}.wav", synthesise(scene, place, 0, 1), SAMPLE_RATE
                )

    return made_once("tiny", make)


def network_outputs(system, model, index, window):
    network, planes = build_network(system, 2).eval(), system.front_end.input
    weights = load_tensors(model.files[index]["weights"])
    network.load_state_dict({k: v for k, v in weights.items() if not k.startswith("memory.")})
    with torch.no_grad():
        logits, embedding = network(
            torch.from_numpy(make_inputs(window, [planes])[0][planes])[None]
        )
    return logits[0].numpy(), embedding.numpy()


def head_outputs(system, model, index, window):
    """From each encoder alone, and ridge regressions solved again from the stored sums."""
    encoders = [load_encoder(name) for name in system.head.encoders]
    [inputs] = make_inputs(window, model.inputs)
    embeddings, parts = zip(*(np.split(e(inputs), e.widths[:1]) for e in encoders), strict=True)
    state = HeadState.of(model, model.spec.classes)
    row, logits = state.scaling(np.concatenate(parts)[None]), 0
    for block, sums, factors in zip(blocks_of(encoders), state.sums, state.blend, strict=True):
        for penalty, factor in zip(system.head.penalties, factors, strict=True):
            solution = sums.solve(penalty * sums.products[-1, -1] ** 0.5, block.shares)
            logits += factor * scores_of(row[:, block.columns], solution)[0]
    return logits, np.concatenate(embeddings)[None]


def case(system):
    """Each kind of network takes the exporter some seconds, and CAU-ET has twelve."""
    quick = not system.name.startswith("cau-") or system.name in QUICK
    return pytest.param(system, id=system.name, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize("system", list(map(case, soundscene.list_systems())))
def test_system(system, tiny, made_once):
    # Side by side in one folder, so that the ensembles reuse the networks that are finished.
    out = made_once("every-system", lambda folder: folder.mkdir()) / system.name
    epochs, outputs = (
        (None, head_outputs) if isinstance(system, HeadSystem) else (1, network_outputs)
    )
    soundscene.train(tiny, out, system=system.name, epochs=epochs, threads=1, device="cpu")
    model = soundscene.load(out, threads=1)
    assert [m.name for m in model.spec.members] == [m.name for m in members_of(system)]

    samples = synthesise("forest", 9, 0, 1)
    logits, novelty = [], []
    for index, member in enumerate(members_of(system)):
        own, embedding = outputs(member, model, index, Window(samples, SAMPLE_RATE, 0, 1))
        logits.append(own)
        novelty.extend(model.familiarities[index].novelty(embedding))
    weights, fusion = getattr(system, "weights", [1]), getattr(system, "fusion", "mean")
    novelty = np.average(novelty, weights=weights)
    expected = calibrated(fuse(logits, weights, fusion), novelty, model.spec.calibration)
    scores = model.predict(samples, sample_rate=SAMPLE_RATE).scores
    np.testing.assert_allclose(list(scores.values()), expected, atol=1e-4)

    for seconds in (0.5, 2.3):
        prediction = model.predict(synthesise("street", 9, 0, seconds), sample_rate=SAMPLE_RATE)
        assert sum(prediction.scores.values()) == pytest.approx(1)
