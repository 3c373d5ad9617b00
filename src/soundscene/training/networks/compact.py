"""For devices: a linear model on fixed statistics, and a small CNN for what that misses."""

import torch
from torch import Tensor, nn

from soundscene.training.networks import statistics
from soundscene.training.networks.layers import conv_bn_relu, cut_pieces
from soundscene.training.networks.statistics import TEXTURE_BANDS, merge_bands, movement

PIECE_FRAMES = 16  # one second, and the length of a training crop


class Compact(nn.Module):
    """Scores each second by itself, and averages."""

    measures: tuple[statistics.Measure, ...] = (
        statistics.envelope,
        statistics.hums,
        statistics.tonality,
        statistics.texture,
        statistics.modulation,
    )
    widths = (16, 32, 48, 48)
    # A wide statistic must not outvote a narrow one: each is scaled by its width to this power.
    width_power = -0.5

    def __init__(self, channels: int, classes: int, bands: int, trust_in_cnn: float = 0.5) -> None:
        super().__init__()
        if bands % TEXTURE_BANDS:
            raise ValueError(f"it needs a multiple of {TEXTURE_BANDS} bands")
        # The CNN is surer of its training clips than it should be of new ones.
        self.trust_in_cnn = trust_in_cnn
        parts = self.measure(torch.zeros(1, channels, bands, PIECE_FRAMES))
        scales = torch.cat([part * 0 + part.shape[2] ** self.width_power for part in parts], dim=2)
        # A small input gives this branch the lower learning rate that it needs.
        scales = scales.flatten() / scales.square().mean().sqrt() / 4
        self.standardise_measures = RunningStandard(scales)
        self.linear = nn.Linear(len(scales), classes)
        nn.init.zeros_(self.linear.weight)
        self.standardise_image = nn.BatchNorm2d(channels)
        first, second, third, last = self.widths
        self.convolutions = nn.Sequential(
            conv_bn_relu(2 * channels, first, kernel=(5, 3), stride=(2, 1)),
            conv_bn_relu(first, second, stride=(2, 1)),
            conv_bn_relu(second, third, stride=(2, 2)),
            conv_bn_relu(third, last, stride=(2, 1)),
        )
        self.head = nn.Linear(last * 4, classes)  # It keeps four regions of frequency apart.
        self.dropout = nn.Dropout(0.2)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        by_clip = cut_pieces(planes, PIECE_FRAMES)
        pieces = self.without_level(by_clip.flatten(0, 1))
        trust = 1 if self.training else self.trust_in_cnn
        logits = self.linear_logits(pieces) + trust * self.cnn_logits(pieces)
        # A learnt embedding would map strange sounds onto the scenes that it knows.
        embedding = logits if self.training else statistics.summary(pieces)
        shape = by_clip.shape[:2]
        return logits.reshape(*shape, -1).mean(1), embedding.reshape(*shape, -1).mean(1)

    def without_level(self, pieces: Tensor) -> Tensor:
        """The level says more about the recorder's gain than about the scene."""
        return pieces - pieces.mean((1, 2, 3), keepdim=True)

    def measure(self, pieces: Tensor) -> list[Tensor]:
        return [part for measure in self.measures for part in measure(pieces)]

    def linear_logits(self, pieces: Tensor) -> Tensor:
        measured = torch.cat(self.measure(pieces), dim=2).flatten(1)
        return self.linear(self.dropout(self.standardise_measures(measured)))

    def cnn_logits(self, pieces: Tensor) -> Tensor:
        coarse = merge_bands(pieces, TEXTURE_BANDS)
        image = torch.cat([self.standardise_image(coarse), movement(coarse)], dim=1)
        return self.head(self.dropout(self.convolutions(image).mean(3).flatten(1)))


class CompactOfFormat1(Compact):
    """The network in model folders of format 1, so that `--init` can go on from them."""

    measures = (statistics.spectrum, statistics.texture)
    widths = (16, 32, 64, 64)
    width_power = 0.0


class RunningStandard(nn.BatchNorm1d):
    """BatchNorm to fixed deviations, spelled out because the exporter cannot size it here."""

    running_mean: Tensor
    running_var: Tensor
    deviations: Tensor

    def __init__(self, deviations: Tensor) -> None:
        super().__init__(len(deviations), affine=False)
        self.register_buffer("deviations", deviations, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return super().forward(x) * self.deviations
        return (x - self.running_mean) * (self.deviations / (self.running_var + self.eps).sqrt())
