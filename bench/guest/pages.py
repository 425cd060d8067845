"""Pages of mixed sizes for rapidocr."""

from __future__ import annotations

import random

from PIL import Image, ImageDraw, ImageFont

from bench.programs import LINES


def make_page(number: int) -> Image.Image:
    """Its size, its lines and their height all follow from `number`."""
    chance = random.Random(number)
    page = Image.new("RGB", (chance.randint(640, 1280), chance.randint(640, 1280)), "white")
    font = ImageFont.load_default(chance.randint(20, 36))
    for index, line in enumerate(chance.sample(LINES, chance.randint(1, 2))):
        ImageDraw.Draw(page).text((30, 60 + 120 * index), line, "black", font)
    return page
