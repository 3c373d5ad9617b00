"""CAU-ET 2020, Task 1B: networks of under 500 KB (Figure 3)."""

import torch
from torch import Tensor, nn

from soundscene.training.networks.layers import Residual, conv_bn_relu, dense_relu, global_average


def reduced_resnet(channels: int, classes: int) -> nn.Sequential:
    def pair() -> nn.Sequential:
        return nn.Sequential(conv_bn_relu(64, 64, kernel=1), conv_bn_relu(64, 64))

    return nn.Sequential(
        conv_bn_relu(channels, 64, stride=2, padding=3),
        nn.MaxPool2d(3, stride=2, padding=1),
        Residual(pair()),
        nn.ReLU(),
        pair(),
        pair(),
        global_average(),
        nn.Linear(64, classes),
    )


def multi_resnet(channels: int, classes: int) -> nn.Sequential:
    return multi_input(channels, classes, shortcuts=True)


def multi_cnn(channels: int, classes: int) -> nn.Sequential:
    return multi_input(channels, classes, shortcuts=False)


def multi_input(channels: int, classes: int, *, shortcuts: bool) -> nn.Sequential:
    # Each view brings three channels of deltas and two of HPSS.
    deltas = channels * 3 // 5
    return nn.Sequential(
        Branches(deltas, branch(deltas, shortcuts), branch(channels - deltas, shortcuts)),
        global_average(),
        nn.Dropout(0.3),
        dense_relu(80, 240),
        nn.Dropout(0.5),
        nn.Linear(240, classes),
    )


def branch(channels: int, shortcuts: bool) -> nn.Sequential:
    narrow = nn.Sequential(conv_bn_relu(32, 32), conv_bn_relu(32, 32))
    wide = nn.Sequential(conv_bn_relu(32, 40), conv_bn_relu(40, 40))
    return nn.Sequential(
        conv_bn_relu(channels, 32, kernel=7, stride=2),
        nn.MaxPool2d(3, stride=2, padding=1),
        Residual(narrow) if shortcuts else narrow,
        Residual(wide, nn.Conv2d(32, 40, 1)) if shortcuts else wide,
    )


class Branches(nn.Module):
    """The first channels go through one branch and the others through another."""

    def __init__(self, split: int, first: nn.Module, second: nn.Module) -> None:
        super().__init__()
        self.split, self.first, self.second = split, first, second

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.first(x[:, : self.split]), self.second(x[:, self.split :])], dim=1)
