"""EfficientAT's MobileNetV3, trained on AudioSet (Schmid, Koutini and Widmer, ICASSP 2023)."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from soundscene.encoders.checkpoint import read_checkpoint
from soundscene.encoders.encoder import EMBEDDING, TAG_COUNT, TAGS
from soundscene.errors import ModelError
from soundscene.features import Plane, Planes
from soundscene.graphs.builder import Builder, Value

# The mean mel power that every window is given: that of ordinary scenes at −26 dBFS. At its own
# level, the network calls a quiet park silence.
LEVEL = 0.05
MEL = Plane(
    sample_rate=32_000,
    pre_emphasis=0.97,
    n_fft=1024,
    window_length=800,
    hop=320,
    padding="reflect",
    bands=128,
    mel_scale="kaldi",
    max_hz=15_000,
    gain="level",
    floor=2e-4,  # the makers' 1e-5, at LEVEL
)
INPUTS = {"mel": Planes((MEL,), skip_mutes=True)}
PARTS = ("layers.mean", "layers.variance", "layers.embedding", TAGS)

STRIDED_BLOCKS = (2, 4, 7, 13)
EXCITED_BLOCKS = (4, 5, 6, 11, 12, 13, 14, 15)
FIRST_HARD_SWISH = 7


def convert(path: Path) -> bytes:
    """The makers' checkpoint as an encoder's graph, with its `tag_logits` as a further output."""
    try:
        return _graph(read_checkpoint(path.read_bytes()))
    except (KeyError, ValueError, IndexError) as error:
        cause = f"it has no tensor {error}" if isinstance(error, KeyError) else error
        raise ModelError(
            f"{path} is not an EfficientAT checkpoint: {cause}. Replace or remove it."
        ) from error


def _graph(tensors: Mapping[str, np.ndarray]) -> bytes:
    tensors = {name: values.astype(np.float32) for name, values in tensors.items()}
    if not all(np.isfinite(values).all() for values in tensors.values()):
        raise ValueError("some of its weights are not finite")
    if len(tensors["classifier.5.bias"]) != TAG_COUNT:
        raise ValueError(f"it does not give {TAG_COUNT} tags")
    g = Builder("efficientat")

    def conv(x: Value, key: str, stride: int = 1, *, depthwise: bool = False) -> Value:
        """With its BatchNorm folded in."""
        kernels = tensors[f"{key}.0.weight"]
        scale = tensors[f"{key}.1.weight"] / np.sqrt(tensors[f"{key}.1.running_var"] + 1e-3)
        return g.Conv(
            x,
            kernels * scale[:, None, None, None],
            tensors[f"{key}.1.bias"] - scale * tensors[f"{key}.1.running_mean"],
            strides=[stride] * 2,
            pads=[kernels.shape[3] // 2] * 4,
            group=len(kernels) if depthwise else 1,
        )

    def dense(x: Value, key: str) -> Value:
        return g.Gemm(x, tensors[f"{key}.weight"], tensors[f"{key}.bias"], transB=1)

    def block(x: Value, number: int, channels: int) -> tuple[Value, int]:
        keys = (f"features.{number}.block.{step}" for step in range(4))
        activation = g.Relu if number < FIRST_HARD_SWISH else g.HardSwish
        stride = 2 if number in STRIDED_BLOCKS else 1
        y = activation(conv(x, next(keys))) if number > 1 else x
        y = activation(conv(y, next(keys), stride, depthwise=True))
        if number in EXCITED_BLOCKS:
            key = f"{next(keys)}.conc_se_layers.0"
            squeezed = g.Relu(dense(g.Flatten(g.GlobalAveragePool(y)), f"{key}.fc1"))
            y = g.Mul(y, g.Unsqueeze(g.Sigmoid(dense(squeezed, f"{key}.fc2")), [2, 3]))
        y = conv(y, key := next(keys))
        width = len(tensors[f"{key}.0.weight"])
        return (g.Add(x, y) if stride == 1 and width == channels else y), width

    mel = g.input("mel", [1, 1, MEL.bands, "mel_frames"])
    x = g.HardSwish(conv(g.Div(g.Add(mel, math.log(LEVEL) + 4.5), 5.0), "features.0", 2))
    channels, after = len(tensors["features.0.0.weight"]), [x]
    for number in range(1, 16):
        x, channels = block(x, number, channels)
        after.append(x)
    embedding = g.Flatten(g.GlobalAveragePool(g.HardSwish(conv(after[15], "features.16"))))
    tag_logits = dense(g.HardSwish(dense(embedding, "classifier.2")), "classifier.5")

    # The inner layers still know which frequencies a sound has, and how steady it is.
    movement = g.Sub(after[10], g.ReduceMean(after[10], axes=[3]))
    # With four axes left, onnx2tf would flatten these in the wrong order.
    power, mean = (
        g.ReduceMean(each, axes=[3], keepdims=0) for each in (g.Mul(movement, movement), after[12])
    )
    inner = [g.Flatten(mean), g.Flatten(g.Log(g.Add(power, 0.01)))]
    # Logits make too much of sounds that are absent, and probabilities too little of faint ones.
    roots = g.Sqrt(g.Sqrt(g.Sigmoid(tag_logits)))
    for name, value in zip([EMBEDDING, *PARTS], [embedding, *inner, embedding, roots], strict=True):
        g.output(name, value, [1, f"{name}_width"])
    g.output("tag_logits", tag_logits, [1, TAG_COUNT])
    return g.model().SerializeToString()
