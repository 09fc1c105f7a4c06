"""The explorer's pictures, made to fit a number of bytes: strips of small ones, and a file for each large one."""

import io
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from reportgen.core.parallel import batched, parallel_map
from reportgen.inputs.pictures import UnreadableError
from reportgen.inputs.samples import Sample
from reportgen.inputs.thumbnails import shrunk, thumbnail
from reportgen.suites.explorer import Loader
from reportgen.suites.privacy import Guard, Query

_TILE, _LEAST_TILE, _LARGE = 128, 48, 768
_PREVIEW, _LEAST_PREVIEW = 256, 96
_TILE_BYTES, _LEAST_LARGE_BYTES = 7000, 40_000
_BYTES_A_PIXEL = 0.25
"""What a detailed photograph takes. Noise takes more, and then gets a lower quality."""
_STRIP_PIXELS = 3 * _TILE**2
"""A sorted view needs a few pictures from each of many strips, so they are short."""
_EXACT_SIDE = 48
"""Up to this side, pictures are lossless where the budget allows, which takes several times the bytes."""
_QUALITIES = (85, 60, 30, 5)
_LOSSLESS = {"lossless": True, "method": 0, "quality": 25}
"""The least effort is several times quicker than the next, for a twentieth more bytes."""
_BLOCK = 16
"""WebP codes blocks of this side, so pictures that start on a block do not bleed into each other."""


class Copy(NamedTuple):
    """What is kept of a picture once it has been read."""

    tile: np.ndarray
    large: bytes | None
    size: tuple[int, int]
    query: Query | None


def _encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _webp(image: Image.Image, allowance: float, *, exact: bool) -> bytes:
    """In the best quality that fits."""
    if exact and len(data := _encoded(image, "webp", **_LOSSLESS)) <= allowance:
        return data
    for quality in _QUALITIES:
        if len(data := _encoded(image, "webp", quality=quality, method=1)) <= allowance:
            break
    return data


def _large(pixels: np.ndarray, side: int, allowance: float) -> bytes | None:
    """JPEG, which is much quicker to write than WebP."""
    while side > _TILE:
        image = Image.fromarray(shrunk(pixels, side))
        if len(data := _encoded(image, "jpeg", quality=85)) <= allowance:
            return data
        side = int(0.97 * max(image.size) * math.sqrt(allowance / len(data)))
    return None


def _tile(pixels: np.ndarray, side: int) -> np.ndarray:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.HAMMING, reducing_gap=1)
    return np.array(image)


class Pictures:
    """Makes copies that take at most `allowance` bytes for each picture."""

    def __init__(self, allowance: float) -> None:
        self._tile_side = min(_TILE, max(_LEAST_TILE, int(math.sqrt(allowance / _BYTES_A_PIXEL))))
        self._tile_bytes = min(allowance, _TILE_BYTES)
        spare = allowance - self._tile_bytes
        self._large_bytes = max(spare, _LEAST_LARGE_BYTES)
        self._large_share = spare / self._large_bytes
        self._large_side = min(_LARGE, int(math.sqrt(self._large_bytes / _BYTES_A_PIXEL)))

    def read(self, loader: Loader, rows: list[int], *, whole: bool, guard: Guard | None) -> dict[int, Copy]:
        """Where not all can have a large copy, the first rows do.

        `whole` forbids decoding at a smaller size, which would move what is drawn over a picture.
        """
        query_of = guard.query_of if guard else None
        enlarged = set(rows[: int(self._large_share * len(rows))])

        def copy_of(row: int, given: np.ndarray | Sample) -> Copy | None:
            side = self._large_side if row in enlarged else _TILE
            try:
                pixels = given if isinstance(given, np.ndarray) else given.read(None if whole else side).pixels
            except UnreadableError:
                return None
            small = shrunk(pixels, side)
            large = _large(small, side, self._large_bytes) if max(small.shape[:2]) > _TILE else None
            tile = _tile(small, self._tile_side)
            return Copy(tile, large, (pixels.shape[1], pixels.shape[0]), query_of(pixels) if query_of else None)

        def weight(item: tuple[int, np.ndarray | Sample]) -> int:
            data = item[1].data if isinstance(item[1], Sample) else item[1]
            return 4096 + data.nbytes if isinstance(data, np.ndarray) else 1 << 17

        groups = batched(loader(sorted(rows)), 1 << 20, weight)
        done = parallel_map(lambda group: [(row, copy_of(row, given)) for row, given in group], groups)
        return {row: copy for group in done for row, copy in group if copy}

    def strips(self, copies: Mapping[int, Copy]) -> Iterator[tuple[bytes, dict[int, list[int]]]]:
        """Each strip, with the top, width and height of each row's picture in it."""

        def strip(rows: list[int]) -> tuple[bytes, dict[int, list[int]]]:
            tiles = [Image.fromarray(copies[row].tile).convert("RGB") for row in rows]
            width = max(tile.width for tile in tiles)
            # Each is padded with its own edge, which costs few bytes and does not ring.
            padded = [
                np.pad(np.asarray(tile), [(0, -tile.height % _BLOCK), (0, width - tile.width), (0, 0)], "edge")
                for tile in tiles
            ]
            tops = np.cumsum([0, *map(len, padded)]).tolist()
            is_small = max(max(copies[row].size) for row in rows) <= _EXACT_SIDE
            data = _webp(Image.fromarray(np.concatenate(padded)), self._tile_bytes * len(rows), exact=is_small)
            return data, {row: [top, *tile.size] for row, top, tile in zip(rows, tops, tiles, strict=False)}

        def weight(row: int) -> int:
            side = max(_BLOCK, *copies[row].tile.shape[:2])
            return side**2 * (6 if side <= _EXACT_SIDE and self._tile_bytes > 2 * side**2 else 1)

        return parallel_map(strip, batched(copies, _STRIP_PIXELS, weight))

    def preview(self, copy: Copy) -> bytes:
        """A small picture is enlarged by a whole factor where that fits, so that no browser blurs it."""
        side, allowance = max(copy.tile.shape[:2]), 2 * self._tile_bytes
        if is_small := max(copy.size) == side < _LEAST_PREVIEW:
            enlarged = thumbnail(copy.tile, side * math.ceil(_LEAST_PREVIEW / side))
            if len(data := _encoded(enlarged, "webp", **_LOSSLESS)) <= allowance:
                return data
        image = Image.open(io.BytesIO(copy.large)) if copy.large else Image.fromarray(copy.tile)
        if copy.large:  # A grainy picture gets fewer pixels at once, which saves trying every quality.
            side = max(side, int(max(image.size) * math.sqrt(allowance / len(copy.large))))
        image.thumbnail((min(side, _PREVIEW),) * 2)
        return _webp(image, allowance, exact=is_small)
