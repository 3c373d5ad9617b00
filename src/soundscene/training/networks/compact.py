"""The default network."""

import torch
from torch import Tensor, nn

from soundscene.training.networks.layers import conv_bn_relu


def compact(channels: int, classes: int) -> nn.Sequential:
    return nn.Sequential(
        WithChanges(),
        conv_bn_relu(2 * channels, 24),
        nn.MaxPool2d(2),
        conv_bn_relu(24, 48),
        nn.MaxPool2d(2),
        conv_bn_relu(48, 64),
        nn.MaxPool2d(2),
        conv_bn_relu(64, 96),
        nn.MaxPool2d((2, 1)),
        TimeMean(),
        nn.Linear(96 * 4, classes),
    )


class WithChanges(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, x - x.mean(dim=3, keepdim=True)], dim=1)


class TimeMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=3).flatten(1)
