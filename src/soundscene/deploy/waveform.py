"""A whole model as one ONNX graph, from the samples of a window to its scores and status."""

from onnx import TensorProto

from soundscene.deploy.front_end import Sound
from soundscene.deploy.scoring import ModelGraph
from soundscene.deploy.windows import intake
from soundscene.live.decisions import STATUSES, novelty_limit, status_number
from soundscene.model import Model


def waveform_graph(model: Model) -> bytes:
    g, takes = ModelGraph("waveform", model), intake(model)
    samples = g.input("samples", [2 if takes.channels == 2 else "channels", "frames"])
    scored = g.score(Sound(samples, takes.sample_rate))
    status = status_number(g, scored.silent, g.Greater(scored.novelty, novelty_limit(model)))
    g.output("scores", scored.scores, [len(model.classes)])
    g.output("status", g.Squeeze(status), [], TensorProto.INT32)
    return g.described(statuses=STATUSES, window_seconds=model.window_seconds).SerializeToString()
