"""Turn a trained network into the ONNX graph that every prediction runs."""

import io
import warnings

import numpy as np
import torch
from torch import nn

from soundscene.errors import ModelError, UsageError
from soundscene.features import SHORTEST_INPUT_SECONDS, Planes
from soundscene.graphs.builder import OPSET
from soundscene.graphs.runtime import Runner

INPUT = "planes"
TOLERANCE = 1e-3  # of the logits, relative to the largest


def to_onnx(network: nn.Module, planes: Planes, name: str) -> bytes:
    """Export a float32 network on the CPU, and check it on a length that it was not traced with."""
    generator = torch.Generator().manual_seed(0)

    def noise(batch: int, seconds: float) -> torch.Tensor:
        shape = (batch, *planes.shape(seconds))
        return 3 * torch.randn(shape, generator=generator) - 10

    network.eval()
    buffer = io.BytesIO()
    other = noise(1, SHORTEST_INPUT_SECONDS)
    try:
        with warnings.catch_warnings():
            # The tracing exporter is deprecated, but ten times as quick as its successor, which
            # also writes the paths of the source files into the graph.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                network,
                (noise(2, 2 * SHORTEST_INPUT_SECONDS),),
                buffer,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=OPSET,
                input_names=[INPUT],
                output_names=["logits", "embedding"],
                dynamic_axes={
                    INPUT: {0: "batch", 3: "frames"},
                    "logits": {0: "batch"},
                    "embedding": {0: "batch"},
                },
            )
        [exported] = Runner(buffer.getvalue(), name, ["logits"])({INPUT: other.numpy()})
    except (RuntimeError, ModelError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"The network of {name} cannot be exported to ONNX: {cause}") from error
    with torch.no_grad():
        expected = network(other)[0].numpy()
    if not np.abs(exported - expected).max() <= TOLERANCE * max(1.0, np.abs(expected).max()):
        raise UsageError(
            f"The network of {name} gives other scores once exported to ONNX. It must not branch "
            "on the size or the values of its input."
        )
    return buffer.getvalue()
