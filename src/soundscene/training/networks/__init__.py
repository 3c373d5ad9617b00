"""The networks by name, and the frame that every one of them runs in."""

import inspect
from collections.abc import Callable

import torch
from torch import Tensor, nn

from soundscene.errors import UsageError, suggestion
from soundscene.features import SHORTEST_INPUT_SECONDS
from soundscene.systems import NetworkSystem
from soundscene.training.networks import cau, cau_small, compact, cp_mobile, mars
from soundscene.training.networks.inputs import Deltas, Standardise
from soundscene.training.own_code import import_function

# Each is `function(channels, classes, **options)`, and is also given `bands` if it asks for it.
NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "compact": compact.Compact,
    "compact_of_format_1": compact.CompactOfFormat1,
    "cp_mobile": cp_mobile.CpMobile,
    "type1": mars.type1,
    "type2": mars.type2,
    "cnn": cau.cnn,
    "resnet": cau.resnet,
    "lcnn": cau.lcnn,
    "inception": cau.inception,
    "reduced_resnet": cau_small.reduced_resnet,
    "multi_resnet": cau_small.multi_resnet,
    "multi_cnn": cau_small.multi_cnn,
}


class Classifier(nn.Module):
    """From planes (batch, planes, bands, frames) to logits and an embedding.

    The embedding of an `nn.Sequential` is what its last layer is given. Any other module may
    return `(logits, embedding)`; if it returns logits alone, they serve as both.
    """

    def __init__(self, standardise: Standardise | None, deltas: Deltas | None, body: nn.Module):
        super().__init__()
        self.standardise, self.deltas, self.body = standardise, deltas, body

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.standardise is not None:
            x = self.standardise(x)
        if self.deltas is not None:
            x = self.deltas(x)
        if not torch.onnx.is_in_onnx_export():
            x = x.contiguous(memory_format=torch.channels_last)
        if isinstance(self.body, nn.Sequential):
            for layer in self.body:
                embedding, x = x, layer(x)
            return x, embedding if embedding.dim() == 2 else x.clone()
        outputs = self.body(x)
        return outputs if isinstance(outputs, tuple) else (outputs, outputs.clone())


def build_network(system: NetworkSystem, classes: int) -> Classifier:
    """The system's network with fresh weights, tried on the shortest input that it will get."""
    settings, planes = system.network, system.front_end.input.planes
    bands = system.front_end.bands
    with_deltas = sum(plane.part == "full" for plane in planes) if settings.deltas else 0
    function = _find(settings.name)
    asked = {"bands": bands} if "bands" in inspect.signature(function).parameters else {}
    shortest = torch.zeros(2, *system.front_end.input.shape(SHORTEST_INPUT_SECONDS))
    try:
        network = Classifier(
            Standardise(len(planes), bands) if settings.standardise else None,
            Deltas(with_deltas) if with_deltas else None,
            function(len(planes) + 2 * with_deltas, classes, **asked, **settings.options),
        )
        with torch.no_grad():
            logits, _ = network.eval()(shortest)
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        raise UsageError(
            f"The network {settings.name} does not work on one second of this front end "
            f"({' × '.join(map(str, shortest.shape[1:]))}): {str(error).splitlines()[0]}"
        ) from error
    if logits.shape != (2, classes):
        raise UsageError(
            f"The network {settings.name} must return (batch, classes) logits, "
            f"but gave {tuple(logits.shape)} for 2 clips and {classes} classes."
        )
    return network.train()


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _find(name: str) -> Callable[..., nn.Module]:
    if name in NETWORKS:
        return NETWORKS[name]
    if ":" not in name:
        raise UsageError(
            f"There is no network {name}. {suggestion(name, NETWORKS)} "
            "Name your own as package.module:function."
        )
    return import_function(name, "network")
