"""A user's own ONNX encoder."""

import warnings

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import soundscene
from soundscene import SoundsceneError
from soundscene.audio import resample
from soundscene.systems import as_toml
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise


class Filters(nn.Module):
    """(batch, samples) to (batch, frames, 24): the log power of fixed band-passes."""

    def __init__(self):
        super().__init__()
        turns = torch.logspace(-2.3, -0.4, 24)[:, None, None] * torch.arange(128)
        self.register_buffer("kernels", torch.cos(2 * torch.pi * turns) * torch.hann_window(128))

    def forward(self, samples):
        bands = nn.functional.conv1d(samples.reshape(1, 1, -1), self.kernels, stride=16)
        return (nn.functional.avg_pool1d(bands.square(), 25) + 1e-6).log().transpose(1, 2)


def export(module, example, path, *, free=True, opset=17):
    with warnings.catch_warnings(action="ignore"):
        axes = {"audio": {example.dim() - 1: "length"}} if free else None
        options = {"input_names": ["audio"], "dynamic_axes": axes, "opset_version": opset}
        torch.onnx.export(module.eval(), (example,), path, dynamo=False, **options)


def system_file(folder, rate, others=""):
    path = folder / "own.toml"
    path.write_text(f'[head]\nencoders = [{{ file = "own.onnx", sample_rate = {rate} }}{others}]')
    return path


@pytest.mark.parametrize(
    ("shape", "free", "opset", "rate", "others"),
    [
        ((1, 8000), True, 13, 8000, ""),
        ((1, 1, 8000), True, 20, 22_050, ', "statistics"'),
        ((12_000,), False, 18, 8000, ""),
    ],
)
def test_it_trains_embeds_and_exports(shape, free, opset, rate, others, scenes, tmp_path):
    export(Filters(), torch.zeros(shape), tmp_path / "own.onnx", free=free, opset=opset)
    system = system_file(tmp_path, rate, others)
    (copy := tmp_path / "copy.toml").write_text(as_toml(soundscene.load_system(system)))
    model = soundscene.train(scenes, tmp_path / "model", system=copy, threads=1)
    (tmp_path / "own.onnx").unlink()
    assert model.window_seconds == (2 if free else 1.5)
    assert soundscene.evaluate(model, scenes).accuracy >= 0.9
    assert str(tmp_path) not in (model.folder / "model.json").read_text()

    samples = synthesise("rain", 9, 0, model.window_seconds)[0]
    heard = resample(samples, SAMPLE_RATE, rate)
    expected = Filters()(torch.from_numpy((heard - heard.mean()) / heard.std() * 10**-1.3)).mean(1)
    vectors = model.embed(samples / 50, sample_rate=SAMPLE_RATE).vectors
    np.testing.assert_allclose(vectors[:, :24], expected, atol=1e-3)

    made = soundscene.export(model, tmp_path / "shipped", waveform=True, data=scenes)
    assert made.waveform.largest_difference < 1e-3
    onnx.checker.check_model(tmp_path / "shipped" / "waveform.onnx", full_check=True)


def test_changing_the_file_changes_the_vectors(scenes, tmp_path):
    vectors = []
    for gain in (1, 2):
        module = Filters()
        module.kernels *= gain
        export(module, torch.zeros(1, 8000), tmp_path / "own.onnx")
        model = soundscene.train(scenes, tmp_path / str(gain), system=system_file(tmp_path, 8000))
        assert soundscene.evaluate(model, scenes).unfamiliar <= 4
        vectors.append(model.embed(scenes / "audio" / "rain-7-0.wav").vectors)
    np.testing.assert_allclose(vectors[1] - vectors[0], np.log(4), atol=0.01)


def test_time_may_be_the_last_axis(scenes, tmp_path):
    class Turned(Filters):
        def forward(self, samples):
            return super().forward(samples).transpose(1, 2)

    export(Turned(), torch.zeros(1, 8000), tmp_path / "own.onnx")
    model = soundscene.train(scenes, tmp_path / "model", system=system_file(tmp_path, 8000))
    assert model.embed(scenes / "audio" / "rain-7-0.wav").vectors.shape == (1, 24)


def test_a_fixed_length_never_hears_just_part_of_a_window(model, scenes, tmp_path):
    export(Filters(), torch.zeros(8000), tmp_path / "own.onnx", free=False)
    short = soundscene.train(scenes, tmp_path / "short", system=system_file(tmp_path, 8000))
    with pytest.raises(SoundsceneError, match="takes only 1 s"):
        soundscene.ensemble([short, model], tmp_path / "both")
    with pytest.raises(SoundsceneError, match="takes only 1 s"):
        soundscene.train(scenes, tmp_path / "student", system="statistics", teacher=short)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("missing", "Cannot read"), ("text", "not an ONNX file"), ("planes", "must have one input")],
)
def test_a_wrong_file_is_named(fault, message, scenes, tmp_path):
    if fault == "text":
        (tmp_path / "own.onnx").write_text("weights")
    if fault == "planes":
        export(nn.Conv1d(80, 4, 3), torch.zeros(1, 80, 100), tmp_path / "own.onnx")
    with pytest.raises(SoundsceneError, match=message):
        soundscene.train(scenes, tmp_path / "model", system=system_file(tmp_path, 8000))


class Whisper(nn.Module):
    """Whisper's front end and encoder, for any length up to its 30 s."""

    def __init__(self, encoder, filters):
        super().__init__()
        self.encoder = encoder
        turns = 2 * torch.pi * torch.outer(torch.arange(201.0), torch.arange(400.0)) / 400
        waves = torch.cat([turns.cos(), turns.sin()]) * torch.hann_window(400)
        self.register_buffer("waves", waves[:, None])
        self.register_buffer("filters", torch.from_numpy(filters).float().T)

    def log_mel(self, samples):
        padded = nn.functional.pad(samples[:, None], (200, 200), mode="reflect")
        squares = nn.functional.conv1d(padded, self.waves, stride=160)[..., :-1].square()
        mel = (self.filters @ (squares[:, :201] + squares[:, 201:])).clamp(min=1e-10).log10()
        return (torch.maximum(mel, mel.max() - 8) + 4) / 4

    def forward(self, samples):
        encoder, gelu = self.encoder, nn.functional.gelu
        x = gelu(encoder.conv2(gelu(encoder.conv1(self.log_mel(samples))))).transpose(1, 2)
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for layer in encoder.layers:
            x = layer(x, None)
        return encoder.layer_norm(x)


@pytest.mark.slow
def test_whisper_tiny(real_data, tmp_path):
    from transformers import WhisperFeatureExtractor, WhisperModel

    try:
        whisper = WhisperModel.from_pretrained("openai/whisper-tiny", attn_implementation="eager")
    except OSError as error:
        pytest.skip(f"openai/whisper-tiny cannot be downloaded: {error}")
    extractor = WhisperFeatureExtractor()
    export(
        Whisper(whisper.encoder, extractor.mel_filters),
        torch.zeros(1, 32_000),
        tmp_path / "own.onnx",
    )
    options = {"system": system_file(tmp_path, 16_000), "settings": {"variants": 1}, "fold": 1}
    model = soundscene.train(real_data / "scenes", tmp_path / "model", threads=1, **options)
    assert soundscene.evaluate(model, real_data / "scenes", fold=1).accuracy >= 0.45

    samples = synthesise("cafe", 1, 0, 30)[0]
    heard = (samples - samples.mean()) / samples.std() * 10**-1.3
    with torch.no_grad():
        mel = extractor(heard, sampling_rate=16_000, return_tensors="pt").input_features
        expected = whisper.encoder(mel).last_hidden_state.mean(1)
    vectors = model.changed(window_seconds=30).embed(samples, sample_rate=16_000).vectors
    np.testing.assert_allclose(vectors, expected, atol=5e-3)
