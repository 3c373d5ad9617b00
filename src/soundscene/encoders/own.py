"""A user's own ONNX encoder: samples in, vectors out."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
from xxhash import xxh3_128_hexdigest

from soundscene.encoders.encoder import EMBEDDING, Encoder
from soundscene.errors import ModelError, UsageError
from soundscene.features import Samples
from soundscene.graphs.builder import Builder
from soundscene.graphs.editing import read_graph
from soundscene.graphs.runtime import Runner

PART = "own.vectors"


def own_encoder(path: Path, sample_rate: int, output: str | None) -> Encoder:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the encoder {path}: {error.strerror}.") from error
    graph = read_graph(content, str(path)).graph
    outputs = [each.name for each in graph.output]
    if output is not None and output not in outputs:
        raise UsageError(f"{path} has no output {output}. Choose from: {', '.join(outputs)}.")
    samples = Samples(sample_rate, _input(graph, path)[1][-1] or None)
    name = f"samples_{sample_rate}" + (f"_{samples.length}" if samples.length else "")
    digest = xxh3_128_hexdigest(content + repr((sample_rate, output)).encode())
    convert = partial(_convert, path.absolute(), name, samples, output)
    return Encoder(path.stem, digest, {name: samples}, (PART,), convert)


def _input(graph: onnx.GraphProto, path: Path) -> tuple[str, list[int]]:
    """The name and the shape, with 0 for a size that is free."""
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in stored]
    if len(inputs) == 1 and graph.output:
        tensor = inputs[0].type.tensor_type
        shape = [max(size.dim_value, 0) for size in tensor.shape.dim]
        if tensor.elem_type == onnx.TensorProto.FLOAT and shape and max(shape[:-1], default=0) < 2:
            return inputs[0].name, shape
    raise ModelError(
        f"The encoder {path} must have one input: float32 samples, shaped (samples,) or "
        "(batch, samples). Export it with its front end."
    )


def _convert(path: Path, name: str, samples: Samples, output: str | None) -> bytes:
    """Its output is averaged over all axes but the last one that does not grow with time."""
    content = path.read_bytes()
    model = read_graph(content, str(path))
    own_name, shape = _input(model.graph, path)
    output, shape = output or model.graph.output[0].name, [1] * (len(shape) - 1) + [-1]
    run = Runner(content, str(path), [output])
    trials = (np.zeros(samples.shape(seconds), np.float32).reshape(shape) for seconds in (1, 2))
    short, long = (run({own_name: trial})[0].shape for trial in trials)
    steady = [axis for axis, size in enumerate(short) if size == long[axis]]
    if not steady:
        raise ModelError(
            f"The encoder {path} gives no vectors of one width. Pick another `output`."
        )
    order = [*(axis for axis in range(len(short)) if axis != steady[-1]), steady[-1]]
    width = short[steady[-1]]
    g = Builder(path.stem, [model])
    signal = g.Reshape(g.input(name, [1, samples.length or f"{name}_length"]), shape)
    vectors = g.include(model, "own.", {own_name: signal})[output]
    vectors = g.Transpose(vectors, perm=order)
    mean = g.ReduceMean(
        g.Reshape(g.Cast(vectors, to=onnx.TensorProto.FLOAT), [-1, width]), axes=[0]
    )
    for each in (EMBEDDING, PART):
        g.output(each, mean, [1, width])
    return g.model().SerializeToString()
