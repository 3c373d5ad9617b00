"""CAU-ET 2020, Task 1A: one trunk with four kinds of block (Figure 2)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from soundscene.training.networks.layers import Residual, dense_relu, global_average

Block = Callable[[int, int], nn.Module]


def cnn(channels: int, classes: int) -> nn.Sequential:
    return trunk(two_units, channels, classes)


def resnet(channels: int, classes: int) -> nn.Sequential:
    return trunk(two_units_and_shortcut, channels, classes)


def lcnn(channels: int, classes: int) -> nn.Sequential:
    return trunk(max_feature_map, channels, classes)


def inception(channels: int, classes: int) -> nn.Sequential:
    return trunk(SideBySide, channels, classes, widening=2)


def trunk(block: Block, channels: int, classes: int, widening: int = 1) -> nn.Sequential:
    """`block(inputs, n)` gives `widening` × n channels."""
    return nn.Sequential(
        block(channels, 32),
        nn.MaxPool2d(3),
        block(32 * widening, 64),
        nn.MaxPool2d(3),
        block(64 * widening, 128),
        nn.MaxPool2d(3),
        block(128 * widening, 256),
        global_average(),
        dense_relu(256 * widening, 1024),
        nn.Linear(1024, classes),
    )


def unit(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), nn.Conv2d(inputs, outputs, 3, padding=1)
    )


def two_units(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(unit(inputs, outputs), unit(outputs, outputs))


def two_units_and_shortcut(inputs: int, outputs: int) -> nn.Module:
    return Residual(two_units(inputs, outputs), nn.Conv2d(inputs, outputs, 1))


def max_feature_map(inputs: int, outputs: int) -> nn.Module:
    # One convolution of twice the width is the paper's two.
    return nn.Sequential(unit(inputs, 2 * outputs), LargerHalf())


class LargerHalf(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.maximum(*x.chunk(2, dim=1))


class SideBySide(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = unit(inputs, outputs), unit(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.first(x), self.second(x)], dim=1)
