"""`Listener` as one ONNX graph of fixed shapes: a block of samples and the state in and out."""

import math

import onnx
from onnx import TensorProto

from soundscene.deploy.front_end import Sound
from soundscene.deploy.scoring import ModelGraph
from soundscene.deploy.windows import intake
from soundscene.graphs.folding import fold_constants
from soundscene.live import decisions
from soundscene.live.listener import live_window
from soundscene.model import Model
from soundscene.timeline.smoothing import checked_settings

STATUSES = (*decisions.STATUSES, "starting")
# Each has a counterpart among LiteRT's built-in operators.
COMMON_OPERATORS = """
    Abs Add And AveragePool BatchNormalization Cast Clip Concat Conv CumSum DequantizeLinear Div
    Equal Exp Floor Gather Gemm GlobalAveragePool GlobalMaxPool Greater HardSwish Identity LeakyRelu
    Less Log LogSoftmax MatMul Max MaxPool Min Mul Neg Not Or Pad Pow QuantizeLinear ReduceMax
    ReduceMean ReduceMin ReduceSum Relu Reshape Round Sigmoid Slice Softmax Split Sqrt Sub Tanh
    Transpose Where
"""


def block_frames(model: Model) -> int:
    return math.ceil(live_window(model)[1] * intake(model).sample_rate - 1e-6)


def streaming_graph(model: Model, scene_seconds: float | None = None) -> bytes:
    """The state is the rule's. Where a window is two blocks, a 1 and the last block follow it."""
    (rate, channels), frames = intake(model), block_frames(model)
    window_seconds, hop = live_window(model)
    scene_seconds = checked_settings(model, None, scene_seconds)[1]
    rule = decisions.DecisionRule.of(model, window_seconds, scene_seconds)
    own, overlaps = rule.state_size, window_seconds > hop
    size = own + overlaps * (1 + channels * frames)

    g = ModelGraph("streaming", model)
    block, state = g.input("samples", [channels, frames]), g.input("state", [size])
    sound = Sound(block, rate, (channels, frames))
    if overlaps:
        last = g.Reshape(g.Slice(state, [own + 1], [size]), [channels, frames])
        sound = Sound(g.Concat(last, block, axis=1), rate, (channels, 2 * frames))
    scores, novelty, silent = g.score(sound)
    if overlaps:
        starting = g.Less(g.Slice(state, [own], [own + 1]), 0.5)
        silent = g.Or(silent, starting)
    scores, label, status, state = rule.decide(
        g, g.Slice(state, [0], [own]), scores, novelty, silent, hop
    )
    if overlaps:
        status = g.Add(status, g.Cast(starting, to=TensorProto.INT32))  # It follows `silent`.
        state = g.Concat(state, [1.0], g.Reshape(block, [-1]), axis=0)
    g.output("scores", scores, [len(model.classes)])
    g.output("label", label, [1], TensorProto.INT32)
    g.output("status", status, [1], TensorProto.INT32)
    g.output("next_state", state, [size])
    sizes = {"block_frames": frames, "state_size": size}
    whole = g.described(statuses=STATUSES, scene_seconds=scene_seconds, **sizes)
    fold_constants(whole)
    return whole.SerializeToString()


def uncommon_operators(graph: bytes) -> list[str]:
    """Those that a user's own network or encoder brought in."""
    nodes = onnx.load_model_from_string(graph).graph.node
    return sorted({node.op_type for node in nodes} - set(COMMON_OPERATORS.split()))
