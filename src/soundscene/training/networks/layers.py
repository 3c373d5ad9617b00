"""Layers that several networks use."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv_bn_relu(
    inputs: int,
    outputs: int,
    kernel: int | tuple[int, int] = 3,
    *,
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] | Literal["valid"] | None = None,
) -> nn.Sequential:
    """Unless told otherwise, padding keeps the size. Kernels are (bands, frames)."""
    bands, frames = (kernel, kernel) if isinstance(kernel, int) else kernel
    if padding is None:
        padding = (bands // 2, frames // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, 0 if padding == "valid" else padding),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    """The sum of a body and a shortcut, which is the input itself by default."""

    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(x)


def global_average() -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())


class GlobalMax(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return x.amax(dim=(2, 3))  # The pooling below would be exported for one length only.
        return functional.adaptive_max_pool2d(x, 1).flatten(1)


def dense_relu(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())
