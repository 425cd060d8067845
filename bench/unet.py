"""A U-Net for segmentation, made of the layers that U-Nets commonly differ in."""

import torch
from torch import nn
from torch.nn import functional


def _contracting(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def _expanding(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.GroupNorm(8, outputs),
        nn.SiLU(),
        nn.Conv2d(outputs, outputs, 3, padding=1, padding_mode="reflect"),
        nn.InstanceNorm2d(outputs, affine=True),
        nn.LeakyReLU(),
    )


class UNet(nn.Module):  # type: ignore[misc]
    """Takes images whose sides are multiples of 8, and scores each pixel for four classes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _contracting(3, 32)
        self.down = nn.ModuleList(_contracting(width, 2 * width) for width in (32, 64, 128))
        self.enlarge = nn.ModuleList(
            [
                nn.ConvTranspose2d(256, 128, 2, stride=2),
                nn.Sequential(nn.Conv2d(128, 64, 1), nn.Upsample(scale_factor=2, mode="bilinear")),
                nn.Sequential(nn.Conv2d(64, 32, 1), nn.Upsample(scale_factor=2, mode="nearest")),
            ]
        )
        self.up = nn.ModuleList(_expanding(2 * width, width) for width in (128, 64, 32))
        self.head = nn.Conv2d(32, 4, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features, skipped = self.stem(image), []
        for block in self.down:
            skipped.append(features)
            features = block(functional.max_pool2d(features, 2))
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            features = block(torch.cat([skipped.pop(), enlarge(features)], dim=1))
        return self.head(features)
