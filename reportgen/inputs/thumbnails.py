"""Small copies of pictures for a report. They carry pixels only, never metadata."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image


def thumbnail(pixels: np.ndarray, side: int) -> Image.Image:
    """An RGB copy that fits a square of the given side. Small pictures are enlarged with their pixels kept sharp."""
    image = Image.fromarray(pixels).convert("RGB")
    scale = side / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.LANCZOS, reducing_gap=3)


def shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    """No larger than a square of the given side. Enlarging would blur its resemblance to another picture."""
    return pixels if max(pixels.shape[:2]) <= side else np.asarray(thumbnail(pixels, side))


def contact_sheet(pictures: Sequence[np.ndarray], columns: int = 8, side: int = 96, gap: int = 4) -> Image.Image:
    """Pictures in rows, on a transparent ground."""
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    sheet = Image.new("RGBA", (columns * (side + gap) - gap, rows * (side + gap) - gap))
    for index, pixels in enumerate(pictures):
        tile = thumbnail(pixels, side)
        row, column = divmod(index, columns)
        sheet.paste(
            tile, (column * (side + gap) + (side - tile.width) // 2, row * (side + gap) + (side - tile.height) // 2)
        )
    return sheet
