"""Turn a trained network into the ONNX graph that every prediction runs."""

import logging
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from soundscene.cache import Cache
from soundscene.errors import ModelError, UsageError
from soundscene.features import SHORTEST_INPUT_SECONDS, Planes
from soundscene.graphs.batch_norm import fold_batch_norm
from soundscene.graphs.editing import set_constant
from soundscene.graphs.folding import fold_weights
from soundscene.graphs.runtime import Runner
from soundscene.training.neural.onnx_layout import (
    INPUT,
    OUTPUTS,
    export_layout,
    layout_key,
    own_classes,
    weights_of,
)

__all__ = ["INPUT", "to_onnx"]

log = logging.getLogger(__name__)

TOLERANCE = 1e-3  # of each output, relative to its largest value
TRACED_SECONDS = 2.5 * SHORTEST_INPUT_SECONDS
CHECKED_SECONDS = (SHORTEST_INPUT_SECONDS, 3.3 * SHORTEST_INPUT_SECONDS)

# Of this process. Those with a user's own classes are kept nowhere else.
_layouts: dict[tuple[str, frozenset[type]], bytes] = {}


class Reference(NamedTuple):
    planes: np.ndarray
    outputs: list[np.ndarray]  # PyTorch's


def to_onnx(network: nn.Module, planes: Planes, name: str) -> bytes:
    """Export a float32 network on the CPU, and check it on lengths that it was not traced with."""
    generator = torch.Generator().manual_seed(0)

    def noise(batch: int, seconds: float) -> Tensor:
        return 3 * torch.randn((batch, *planes.shape(seconds)), generator=generator) - 10

    network.eval()
    example, references = noise(2, TRACED_SECONDS), []
    for seconds in CHECKED_SECONDS:
        try:
            with torch.no_grad():
                outputs = network(given := noise(1, seconds))
        except (RuntimeError, ValueError, IndexError) as error:
            raise UsageError(
                f"The network of {name} must take any length, but fails on {seconds:g} s: "
                f"{_cause(error)}"
            ) from error
        references.append(Reference(given.numpy(), [each.detach().numpy() for each in outputs]))
    cache, key, own = Cache(), layout_key(network, example), own_classes(network)
    if stored := _layouts.get((key, own)) or (None if own else cache.get(key)):
        cache.touch(key)
        # The key leaves out the number of classes, and any function that a layer holds.
        with suppress(ModelError):
            graph = _with_weights(bytes(stored), network, references)
            if _agrees(graph, references, name):
                _layouts[key, own] = bytes(stored)
                return graph
    log.info("Converting the network of %s to ONNX.", name)
    try:
        layout = export_layout(network, example)
        agrees = _agrees(graph := _with_weights(layout, network, references), references, name)
    except (RuntimeError, ModelError) as error:
        raise UsageError(
            f"The network of {name} cannot be exported to ONNX: {_cause(error)} It must take any "
            "number of frames, and not branch on the size or the values of its input."
        ) from error
    if not agrees:
        raise UsageError(
            f"The network of {name} gives other scores once exported to ONNX. It must not branch "
            "on the size or the values of its input."
        )
    _layouts[key, own] = layout
    if not own:
        cache.put(key, layout)
    return graph


def _with_weights(layout: bytes, network: nn.Module, references: list[Reference]) -> bytes:
    model, weights = onnx.load_model_from_string(layout), weights_of(network)
    for each in model.graph.input[1:]:
        set_constant(model.graph, each.name, weights[each.name].detach().numpy())
    del model.graph.input[1:]
    for output, values in zip(model.graph.output, references[0].outputs, strict=True):
        shape = ["batch", *values.shape[1:]]
        output.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape))
    fold_weights(model)
    fold_batch_norm(model.graph)
    return model.SerializeToString()


def _agrees(graph: bytes, references: list[Reference], name: str) -> bool:
    run = Runner(graph, name, OUTPUTS)
    return all(
        exported.shape == expected.shape
        and np.abs(exported - expected).max() <= TOLERANCE * max(1, np.abs(expected).max())
        for planes, outputs in references
        for exported, expected in zip(run({INPUT: planes}), outputs, strict=True)
    )


def _cause(error: BaseException) -> str:
    """The exporter wraps it in advice on how to report a bug."""
    while error.__cause__ and not isinstance(error, ModelError):
        error = error.__cause__
    return str(error).strip().partition("\n")[0].rstrip(".") + "."
