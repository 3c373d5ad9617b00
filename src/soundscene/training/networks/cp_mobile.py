"""CP-Mobile, as in the baseline of DCASE 2024 and 2025 Task 1 (Schmid et al. 2025)."""

from torch import Tensor, nn

from soundscene.training.networks.layers import Residual, conv_bn_relu, cut_pieces


class CpMobile(nn.Module):
    """The baseline knows only single seconds, so more is scored in pieces, and averaged."""

    def __init__(self, channels: int, classes: int, piece_frames: int = 65) -> None:
        super().__init__()
        self.piece_frames = piece_frames
        self.stem = nn.Sequential(
            conv_bn_relu(channels, 8, stride=2, bias=False),
            conv_bn_relu(8, 32, stride=2, bias=False),
        )
        self.blocks = nn.Sequential(
            block(32, 64, 32),
            block(32, 64, 32),
            block(32, 64, 32, stride=(1, 2)),
            block(32, 64, 56, stride=(2, 1)),
            block(56, 120, 56),
            block(56, 120, 104),
        )
        self.head = pointwise(104, classes)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        if self.training:
            return self.score(planes)
        by_clip = cut_pieces(planes, self.piece_frames)
        logits, embedding = self.score(by_clip.flatten(0, 1))
        shape = by_clip.shape[:2]
        return logits.reshape(*shape, -1).mean(1), embedding.reshape(*shape, -1).mean(1)

    def score(self, pieces: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.blocks(self.stem(pieces))
        return self.head(maps).mean((2, 3)), maps.mean((2, 3))


def block(inputs: int, inner: int, outputs: int, stride: tuple[int, int] = (1, 1)) -> nn.Module:
    """Widen, filter each channel by itself, and narrow. Strides are (bands, frames)."""
    body: nn.Module = nn.Sequential(
        conv_bn_relu(inputs, inner, kernel=1, bias=False),
        conv_bn_relu(inner, inner, stride=stride, groups=inner, bias=False),
        pointwise(inner, outputs),
    )
    if inputs == outputs:
        body = Residual(body, None if stride == (1, 1) else nn.AvgPool2d(3, stride, padding=1))
    return nn.Sequential(body, nn.ReLU(inplace=True))


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))
