"""Export recurrent layers as ONNX's own. PyTorch's exporter ties most of them to one length."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

# By PyTorch's mode: ONNX's operator, and where each of its gates lies among PyTorch's.
OPERATORS = {
    "LSTM": ("LSTM", (0, 3, 1, 2)),
    "GRU": ("GRU", (1, 0, 2)),
    "RNN_TANH": ("RNN", (0,)),
    "RNN_RELU": ("RNN", (0,)),
}

State = Tensor | tuple[Tensor, ...]


@contextmanager
def recurrent_as_operators(network: nn.Module) -> Iterator[None]:
    """Inside, the network can only be exported, not run."""
    layers = [
        layer
        for layer in network.modules()
        if isinstance(layer, nn.RNNBase) and type(layer) in (nn.RNN, nn.GRU, nn.LSTM)
        if not layer.proj_size
    ]
    for layer in layers:
        layer.forward = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


def _forward(layer: nn.RNNBase, x: Tensor, hx: State | None = None) -> tuple[Tensor, State]:
    operator, gates = OPERATORS[layer.mode]
    directions = ("", "_reverse")[: 1 + layer.bidirectional]
    attributes: dict[str, Any] = {"hidden_size": layer.hidden_size}
    attributes["direction"] = "bidirectional" if layer.bidirectional else "forward"
    if layer.mode == "GRU":
        attributes["linear_before_reset"] = 1
    if layer.mode == "RNN_RELU":
        attributes["activations"] = ["Relu"] * len(directions)

    def stored(name: str) -> Tensor:
        parts = [getattr(layer, name + each).chunk(len(gates)) for each in directions]
        return torch.stack([torch.cat([part[gate] for gate in gates]) for part in parts])

    x = x.transpose(0, 1) if layer.batch_first else x
    state_shape = (len(directions), x.shape[1], layer.hidden_size)
    shapes = [(x.shape[0], *state_shape), *[state_shape] * (1 + (layer.mode == "LSTM"))]
    first = () if hx is None else (hx,) if isinstance(hx, Tensor) else hx
    last = []
    for n in range(layer.num_layers):
        inputs: list[Tensor | None] = [
            x,
            stored(f"weight_ih_l{n}"),
            stored(f"weight_hh_l{n}"),
            None,
        ]
        if layer.bias:
            inputs[3] = torch.cat([stored(f"bias_ih_l{n}"), stored(f"bias_hh_l{n}")], dim=1)
        inputs += [None, *(state.chunk(layer.num_layers)[n] for state in first)]
        x, *states = torch.onnx.ops.symbolic_multi_out(
            operator, inputs, attributes, dtypes=[x.dtype] * len(shapes), shapes=shapes
        )
        x = x.transpose(1, 2).flatten(2)
        last.append(states)
    ends = tuple(torch.cat(states) for states in zip(*last, strict=True))
    return x.transpose(0, 1) if layer.batch_first else x, ends if len(ends) > 1 else ends[0]
