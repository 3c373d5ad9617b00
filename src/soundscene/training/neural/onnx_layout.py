"""A network as an ONNX graph that takes its weights as inputs.

PyTorch's exporter needs seconds where all else takes moments. Without weights, what it gives serves
every run of the same network, so the cache keeps it.
"""

import ast
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib.metadata import version
from io import StringIO
from math import prod
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from xxhash import xxh3_128_hexdigest

from soundscene.cache import cache_key
from soundscene.graphs.editing import parts
from soundscene.training import networks
from soundscene.training.neural.onnx_recurrent import recurrent_as_operators

INPUT = "planes"
OUTPUTS = ("logits", "embedding")
OPSET = 18  # the oldest that the exporter writes
NOT_IN_KEY = ("out_features", "out_channels", "num_features", "momentum")


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers, by their names in the layout."""
    parameters = network.named_parameters(remove_duplicate=False)
    return dict([*parameters, *network.named_buffers(remove_duplicate=False)])


def layout_key(network: nn.Module, example: Tensor) -> str:
    """Of the network's layers, their settings and the built-in code, but not of their weights.

    Nor of a layer's number of outputs: most layouts serve any number of classes. Nor of
    BatchNorm's momentum, which only training uses.
    """
    files = {*Path(__file__).parent.glob("onnx_*.py"), *Path(networks.__file__).parent.glob("*.py")}
    layers = [
        (name, type(layer), key, value)
        for name, layer in network.named_modules()
        for key, value in vars(layer).items()
        if isinstance(value, bool | int | float | str | tuple) and key not in NOT_IN_KEY
    ]
    return cache_key(
        [version(library) for library in ("torch", "onnxscript")],
        sorted(xxh3_128_hexdigest(file.read_bytes()) for file in files),
        layers,
        list(weights_of(network)),
        example.shape,
    )


def own_classes(network: nn.Module) -> frozenset[type]:
    """The user's, whose code no key can follow."""
    kinds = map(type, network.modules())
    return frozenset(k for k in kinds if not k.__module__.startswith(("torch.", "soundscene.")))


def export_layout(network: nn.Module, example: Tensor) -> bytes:
    """For any batch and any number of frames."""
    with _quietly(), recurrent_as_operators(network):
        program = torch.onnx.export(
            network,
            (example,),
            dynamo=True,
            opset_version=OPSET,
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_shapes=({0: "batch", 3: "frames"},),
            optimize=False,
            verbose=False,
        )
        assert program
        graph = program.model.graph
        # Before the optimiser sees them: it would fold them, and merge those that are equal now.
        for name in weights_of(network):
            if name in graph.initializers:
                weight = graph.initializers.pop(name)
                weight.const_value = None
                graph.inputs.append(weight)
        program.optimize()
    model = program.model_proto
    _tidy(model.graph)
    return model.SerializeToString()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's remarks are for its developers, and on a failure it prints whole graphs."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)


def _tidy(graph: onnx.GraphProto) -> None:
    """Name each node after its layer, and drop the exporter's notes, which hold local paths."""
    for number, node in enumerate(graph.node):
        notes = {note.key: note.value for note in node.metadata_props}
        # The last scope is the operation itself.
        scopes = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "[]"))[-2:-1]
        node.name = "/".join(["", *filter(None, scopes), f"{node.op_type}_{number}"])
    del graph.value_info[:]
    for part in (graph, *parts(graph)):
        for field in {"metadata_props", "doc_string"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(field)
    # The single constants of a formula are no parameters, and `info` knows them by this form.
    for tensor in list(graph.initializer):
        if tensor.data_type != onnx.TensorProto.INT64 and prod(tensor.dims) == 1:
            graph.node.insert(0, onnx.helper.make_node("Constant", [], [tensor.name], value=tensor))
            graph.initializer.remove(tensor)
