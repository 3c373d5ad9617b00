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
    groups: int = 1,
    bias: bool = True,
) -> nn.Sequential:
    """Unless told otherwise, padding keeps the size. Kernels are (bands, frames)."""
    bands, frames = (kernel, kernel) if isinstance(kernel, int) else kernel
    if padding is None:
        padding = (bands // 2, frames // 2)
    padding = 0 if padding == "valid" else padding
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=bias),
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


def cut_pieces(planes: Tensor, length: int) -> Tensor:
    """(batch, pieces, planes, bands, length): as few pieces as cover the frames, evenly spread."""
    batch, channels, bands, frames = planes.shape
    steps = torch.arange((frames - 1) // length + 1, device=planes.device)
    starts = steps * (frames - length) // steps[-1].clamp(min=1)
    index = starts[:, None] + torch.arange(length, device=planes.device)
    pieces = planes.transpose(2, 3).index_select(2, index.flatten())
    pieces = pieces.reshape(batch, channels, -1, length, bands)
    return pieces.permute(0, 2, 1, 4, 3).contiguous()
