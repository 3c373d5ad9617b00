import json

import numpy as np
import onnx
import onnxruntime
import pytest
import soundfile

import soundscene
from soundscene.audio import resample
from soundscene.deploy import exporting
from soundscene.deploy.streaming import streaming_graph
from soundscene.model import join
from soundscene.workflows.synthetic import SAMPLE_RATE, synthesise_walk

ALLOWED = {
    *("Add", "Sub", "Mul", "Div", "Abs", "Min", "Max", "Floor", "Round", "Sqrt", "Exp", "Log"),
    *("Less", "Greater", "Equal", "And", "Or", "Not", "Where", "Cast", "Identity"),
    *("Reshape", "Transpose", "Slice", "Concat", "Pad", "Gather"),
    *("ReduceMean", "ReduceSum", "ReduceMin", "ReduceMax", "CumSum"),
    *("Conv", "Gemm", "MatMul", "BatchNormalization", "QuantizeLinear", "DequantizeLinear"),
    *("AveragePool", "MaxPool", "GlobalAveragePool"),
    *("Relu", "Clip", "HardSwish", "Sigmoid", "Tanh", "Softmax", "LogSoftmax"),
}


def about(graph):
    return {e.key: json.loads(e.value) for e in onnx.load_model_from_string(graph).metadata_props}


def followed(graph, samples):
    """As a device would: (scores, label, status) for each block."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, said = onnxruntime.InferenceSession(graph, options), about(graph)
    state, frames = np.zeros(said["state_size"], np.float32), said["block_frames"]
    for end in range(frames, samples.shape[1] + 1, frames):
        feed = {"samples": samples[:, end - frames : end].copy(), "state": state}
        scores, [label], [status], state = session.run(None, feed)
        yield scores, label, said["statuses"][status]


def eventful(rate, channels):
    """Scenes, a mute inside a window, a silence and beeps."""
    walk = synthesise_walk([("forest", 8), ("street", 9), ("rain", 9)], 0).astype(np.float32)
    walk = resample(walk[:channels], SAMPLE_RATE, rate)
    walk[:, round(2.3 * rate) : round(2.9 * rate)] = 0
    steps = np.arange(6 * rate)
    beeps = 0.5 * np.sin(0.7 * steps) * (steps % 4000 < 2000) + walk[:, -6 * rate :] / 30
    parts = [walk, np.zeros((channels, round(3.5 * rate))), walk[:, : rate // 2], beeps]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def assert_listens(model, graph, *, tolerance=1e-3, **options):
    samples = eventful(rate := about(graph)["sample_rate"], about(graph)["channels"])
    moments = soundscene.Listener(model, rate, **options).push(samples)
    answers = [answer for answer in followed(graph, samples) if answer[2] != "starting"]
    for moment, (scores, label, status) in zip(moments, answers, strict=True):
        assert (moment.label, moment.status) == ([*model.classes, None][label], status)
        expected = [moment.scores.get(name, 0) for name in model.classes]
        np.testing.assert_allclose(scores, expected, atol=tolerance)
    return moments


def assert_portable(graph):
    whole = onnx.load_model_from_string(graph)
    onnx.checker.check_model(whole, full_check=True)
    assert {node.op_type for node in whole.graph.node} <= ALLOWED
    del whole.graph.value_info[:]
    inferred = onnx.shape_inference.infer_shapes(whole, strict_mode=True).graph
    values = {v.name: v.type.tensor_type for v in (*inferred.value_info, *inferred.output)}
    for name in (name for node in inferred.node for name in node.output):
        assert values[name].HasField("shape")
        assert all(dimension.dim_value > 0 for dimension in values[name].shape.dim)
        assert values[name].elem_type not in (onnx.TensorProto.INT64, onnx.TensorProto.DOUBLE)


def test_the_graph_says_what_listen_says(model, shipped):
    moments = assert_listens(model, (shipped / "streaming.onnx").read_bytes())
    assert {moment.status for moment in moments} == {"ok", "unfamiliar", "silent"}
    assert {moment.label for moment in moments} == {*model.classes, None}


def test_the_graph_has_fixed_shapes_common_operators_and_small_tables(model, shipped):
    graph = (shipped / "streaming.onnx").read_bytes()
    assert_portable(graph)
    assert len(graph) < len(model.files[0]["network"]) + 160_000
    assert about(graph)["block_frames"] == about(graph)["sample_rate"]


def test_the_default_system_streams_too(pretrained):
    model = pretrained.changed(window_seconds=10.0)
    assert_listens(model, graph := streaming_graph(model))
    assert_portable(graph)


def test_the_command_in_int8_with_its_own_smoothing(cli, model, scenes, tmp_path):
    out = tmp_path / "small"
    options = "--int8", "--streaming", "--scene-seconds", 0, "--data", scenes, "--threads", 1
    assert "against listen" in cli("export", model.folder, "--out", out, *options).stdout
    graph, small = (out / "streaming.onnx").read_bytes(), soundscene.load(out, threads=1)
    assert_listens(small, graph, tolerance=0.05, scene_seconds=0)
    assert_portable(graph)
    assert len(graph) < len(small.files[0]["network"]) + 160_000
    soundscene.export(model, out, overwrite=True)
    assert not list(out.glob("streaming*"))


@pytest.mark.parametrize("window_seconds", [0.75, 1.5, 10.0])
def test_two_channels_two_rates_and_any_window(untrained, window_seconds):
    members = [untrained(name).model for name in ("compact", "cau-small-deltas")]
    model = join(members, weights=[2, 1], fusion="mean").changed(window_seconds=window_seconds)
    assert_listens(model, streaming_graph(model))


def test_the_graph_reproduces_its_test_vector(shipped):
    samples = soundfile.read(shipped / "streaming.test.wav", dtype="float32", always_2d=True)[0].T
    expected = json.loads((shipped / "streaming.test.json").read_text())
    answers = followed((shipped / "streaming.onnx").read_bytes(), samples)
    for block, (scores, *rest) in zip(expected["blocks"], answers, strict=True):
        assert [block["label"], block["status"]] == rest
        np.testing.assert_allclose(scores, block["scores"], atol=expected["tolerance"])
    assert [expected["blocks"][at]["status"] for at in (0, 5)] == ["starting", "silent"]


def test_a_graph_that_strays_is_not_written(model, tmp_path, monkeypatch):
    wrong = streaming_graph(model, scene_seconds=0)
    monkeypatch.setattr(exporting, "streaming_graph", lambda *_: wrong)
    with pytest.raises(soundscene.SoundsceneError, match="from those of `listen`"):
        soundscene.export(model, tmp_path / "out", streaming=True)
    assert not any(tmp_path.iterdir())


def test_an_uncommon_operator_is_named(model, tmp_path):
    network = onnx.load_model_from_string(model.files[0]["network"])
    next(node for node in network.graph.node if node.op_type == "Relu").op_type = "Softplus"
    own = model.changed(files=[{**model.files[0], "network": network.SerializeToString()}])
    [note] = soundscene.export(own, tmp_path / "out", streaming=True).notes
    assert "holds Softplus, which converters" in note


def test_wrong_usage_says_the_way_out(model, untrained, tmp_path):
    for each, options, message in [
        (model, {"scene_seconds": 5}, "Add --streaming"),
        (model, {"scene_seconds": -1, "streaming": True}, "0 s or more"),
        (untrained("cau-small-hpss").model, {"streaming": True}, "harmonic from percussive"),
    ]:
        with pytest.raises(soundscene.UsageError, match=message):
            soundscene.export(each, tmp_path / "out", **options)
