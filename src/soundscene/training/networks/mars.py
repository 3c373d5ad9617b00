"""The two networks of Mars et al. 2019."""

from torch import nn

from soundscene.training.networks.layers import GlobalMax, conv_bn_relu, dense_relu


def type1(channels: int, classes: int) -> nn.Sequential:
    """Square kernels, as in VGG (Table 1)."""
    return nn.Sequential(
        conv_bn_relu(channels, 64),
        nn.MaxPool2d(2),
        conv_bn_relu(64, 128),
        nn.MaxPool2d(2),
        conv_bn_relu(128, 256),
        nn.MaxPool2d(2),
        conv_bn_relu(256, 512),
        conv_bn_relu(512, 512),
        GlobalMax(),
        dense_relu(512, 256),
        nn.Linear(256, classes),
    )


def type2(channels: int, classes: int) -> nn.Sequential:
    """Rectangular kernels: frequency is folded away first, then time (Table 2)."""
    return nn.Sequential(
        conv_bn_relu(channels, 64, kernel=(3, 7)),
        pool_bands(3),
        conv_bn_relu(64, 128, kernel=(3, 1)),
        pool_bands(4),
        conv_bn_relu(128, 256, kernel=(11, 1), padding="valid"),
        conv_bn_relu(256, 512, kernel=(1, 7)),
        GlobalMax(),
        dense_relu(512, 256),
        nn.Linear(256, classes),
    )


def pool_bands(bands: int) -> nn.MaxPool2d:
    # Rounding up leaves 11 bands, which the third kernel needs.
    return nn.MaxPool2d((bands, 1), ceil_mode=True)
