"""Each of the papers' systems trains, saves, reloads and predicts what its network does."""

import numpy as np
import pytest
import torch
from safetensors.torch import load as load_tensors

import soundscene
from soundscene.audio import Window, write_wav
from soundscene.features import make_planes
from soundscene.model.fusion import fuse, soften
from soundscene.systems import members_of
from soundscene.training.networks import build_network
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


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


@pytest.mark.parametrize("system", soundscene.list_systems(), ids=lambda system: system.name)
def test_system(system, tiny, made_once):
    # Side by side in one folder, so that the ensembles reuse the networks that are finished.
    out = made_once("every-system", lambda folder: folder.mkdir()) / system.name
    soundscene.train(tiny, out, system=system.name, epochs=1, threads=1, device="cpu")
    model = soundscene.load(out, threads=1)
    assert [m.name for m in model.spec.members] == [m.name for m in members_of(system)]

    samples = synthesise("forest", 9, 0, 1)
    logits = []
    for member, files in zip(members_of(system), model.files, strict=True):
        network = build_network(member, 2).eval()
        network.load_state_dict(load_tensors(files["weights"]))
        planes = make_planes(Window(samples, SAMPLE_RATE, 0, 1), member.front_end.planes)
        stacked = np.stack([planes[plane] for plane in member.front_end.planes])
        with torch.no_grad():
            logits.append(network(torch.from_numpy(stacked)[None])[0][0].numpy())
    weights, fusion = getattr(system, "weights", [1]), getattr(system, "fusion", "mean")
    expected = soften(fuse(logits, weights, fusion), model.spec.calibration.temperature)
    scores = model.predict(samples, sample_rate=SAMPLE_RATE).scores
    np.testing.assert_allclose(list(scores.values()), expected, atol=1e-4)

    for seconds in (0.5, 2.3):
        prediction = model.predict(synthesise("street", 9, 0, seconds), sample_rate=SAMPLE_RATE)
        assert sum(prediction.scores.values()) == pytest.approx(1)
