import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from mobilenet import save_random_mobilenet

import soundscene
from soundscene import ModelError
from soundscene.audio import Window
from soundscene.encoders import EncoderUnavailable, load_encoder
from soundscene.encoders.efficientat import LEVEL, MEL
from soundscene.features import make_planes
from soundscene.graphs.runtime import Runner


def run(encoder, mel):
    outputs = Runner(encoder.graph, "test", ["tag_logits", "embedding"])({"mel": mel[None, None]})
    return [each[0] for each in outputs]


def test_the_makers_outputs_from_the_samples(real_data, real_encoder):
    at_its_own_level = replace(MEL, gain="none", floor=MEL.floor * LEVEL)
    references = json.loads((real_data / "encoder" / "reference.json").read_text())
    assert len(references) == 2
    for name, reference in references.items():
        samples, rate = soundfile.read(real_data / name, dtype="float32", always_2d=True)
        window = Window(np.ascontiguousarray(samples.T), rate, 0, 10)
        mel = make_planes(window, [at_its_own_level])[at_its_own_level] - np.float32(np.log(LEVEL))
        logits, embedding = run(load_encoder("mn04"), mel)
        np.testing.assert_allclose(logits, reference["logits"], atol=1e-3, rtol=0)
        np.testing.assert_allclose(embedding, reference["embedding"], atol=1e-3, rtol=0)


def test_mn10_is_read_by_its_shapes_and_trains(scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSCENE_ENCODERS", str(tmp_path))
    network = save_random_mobilenet(tmp_path / "mn10_as_mAP_471.pt", width=1.0)
    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 2) == 4.88
    mel = np.random.default_rng(0).normal(-1, 2, (128, 333)).astype(np.float32)
    with torch.no_grad():
        expected = network(
            torch.from_numpy((mel + np.float32(np.log(LEVEL)) + 4.5) / 5)[None, None]
        )
    logits, embedding = run(load_encoder("mn10"), mel)
    np.testing.assert_allclose(logits, expected[0], atol=1e-3)
    assert embedding.shape == (960,)

    (tmp_path / "large.toml").write_text('[head]\nencoders = ["mn10"]\nvariants = 1')
    model = soundscene.train(scenes, tmp_path / "model", system=tmp_path / "large.toml", threads=1)
    assert model.embed(scenes / "audio" / "rain-7-0.wav").vectors.shape == (1, 960)


@pytest.mark.parametrize("fault", ["text", "missing", "shape", "nan"])
def test_a_wrong_layout_is_an_error_and_no_reason_to_fall_back(
    fault, encoders, scenes, tmp_path, monkeypatch
):
    tensors, key = torch.load(encoders / "mn04_as_mAP_432.pt"), "features.9.block.0.0.weight"
    if fault == "missing":
        del tensors[key]
    else:
        tensors[key] = tensors[key][:, :5] if fault == "shape" else tensors[key] * np.nan
    torch.save(tensors, path := tmp_path / "mn04_as_mAP_432.pt")
    if fault == "text":
        path.write_text("<html>Not found</html>")
    monkeypatch.setenv("SOUNDSCENE_ENCODERS", str(tmp_path))
    with pytest.raises(ModelError, match=path.name) as raised:
        soundscene.train(scenes, tmp_path / "model")
    assert not isinstance(raised.value, EncoderUnavailable)
    assert list(tmp_path.iterdir()) == [path]
