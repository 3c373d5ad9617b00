"""MobileNetV3-Large (Howard et al. 2019) with EfficientAT's names, as a reference and a fixture."""

import torch
from torch import nn

# kernel, expanded width, output width, squeeze and excitation, stride
BLOCKS = [
    (3, 16, 16, False, 1),
    (3, 64, 24, False, 2),
    (3, 72, 24, False, 1),
    (5, 72, 40, True, 2),
    (5, 120, 40, True, 1),
    (5, 120, 40, True, 1),
    (3, 240, 80, False, 2),
    (3, 200, 80, False, 1),
    (3, 184, 80, False, 1),
    (3, 184, 80, False, 1),
    (3, 480, 112, True, 1),
    (3, 672, 112, True, 1),
    (5, 672, 160, True, 2),
    (5, 960, 160, True, 1),
    (5, 960, 160, True, 1),
]


def in_eights(width):
    rounded = max(8, int(width + 4) // 8 * 8)
    return rounded + 8 * (rounded < 0.9 * width)


def conv(before, after, kernel=1, stride=1, groups=1, activation=nn.Identity):
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(after, eps=1e-3, momentum=None),
        activation(),
    )


class Excitation(nn.Module):
    def __init__(self, width):
        super().__init__()
        narrow = in_eights(width // 4)
        layers = {"fc1": nn.Linear(width, narrow), "fc2": nn.Linear(narrow, width)}
        self.conc_se_layers = nn.ModuleList([nn.ModuleDict(layers)])

    def forward(self, x):
        layers = self.conc_se_layers[0]
        return x * layers.fc2(layers.fc1(x.mean((2, 3))).relu()).sigmoid()[..., None, None]


class Block(nn.Module):
    def __init__(self, number, before, kernel, wide, after, excited, stride):
        super().__init__()
        activation = nn.ReLU if number <= 6 else nn.Hardswish
        self.adds = stride == 1 and before == after
        self.block = nn.Sequential(
            *[conv(before, wide, activation=activation)] * (number > 1),
            conv(wide, wide, kernel, stride, wide, activation),
            *[Excitation(wide)] * excited,
            conv(wide, after),
        )

    def forward(self, x):
        return x + self.block(x) if self.adds else self.block(x)


class MobileNet(nn.Module):
    def __init__(self, width):
        super().__init__()
        before = in_eights(16 * width)
        layers = [conv(1, before, 3, 2, activation=nn.Hardswish)]
        for number, (kernel, wide, after, *rest) in enumerate(BLOCKS, 1):
            wide, after = in_eights(wide * width), in_eights(after * width)
            layers.append(Block(number, before, kernel, wide, after, *rest))
            before = after
        self.features = nn.Sequential(*layers, conv(before, 6 * before, activation=nn.Hardswish))
        hidden = in_eights(1280 * width)
        self.classifier = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(6 * before, hidden),
            nn.Hardswish(),
            nn.Dropout(),
            nn.Linear(hidden, 527),
        )

    def forward(self, x):
        return self.classifier(self.features(x))


@torch.no_grad()
def save_random_mobilenet(path, width):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network = MobileNet(width)
        # One batch gives BatchNorm statistics that keep every layer's values near one.
        slopes = torch.randn(16, 1, 1, 1) * torch.linspace(-1, 1, 128)[:, None]
        network(slopes + 0.5 * torch.randn(16, 1, 128, 100))
    torch.save(network.eval().state_dict(), path)
    return network
