"""One picture, from a file or an array, as upright 8-bit pixels."""

import io
import re
import struct
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from reportgen.core.errors import InputError, without_folders
from reportgen.inputs.file_lists import is_hidden
from reportgen.inputs.foreign import foreign_kind
from reportgen.inputs.pixel_ranges import SIXTEEN_BITS, UnclearRangeError, ranges_of, to_bytes
from reportgen.inputs.reading import ALONE, Reading

MAX_PIXELS = 120_000_000
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm", ".avif"}
    # Pillow cannot read these, but they are pictures: count them as unreadable instead of passing over them.
    | {".heic", ".heif", ".jxl"}
)
# Naming the decoders keeps a disguised file away from those that start other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_DEEP_COLOUR = re.compile(r"(RGB[AX]?;16)([BLN])")
_UNSIGNED_16 = np.dtype(np.uint16)

TURNED = "turned upright by their EXIF orientation"
FLATTENED = "laid over white because of transparency"
SCALED = "scaled down to 8 bits"

# MAX_PIXELS is the limit here; Pillow would warn about ordinary 100-megapixel photographs.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Pillow refuses a PNG whose colour profile or XMP is over 1 MB, as some real ones are.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 16 << 20)


class UnreadableError(InputError):
    """One sample cannot be decoded. The message is the cause, fit for a report."""


class ForeignError(UnreadableError):
    """The file is sound, but of a kind that is never read."""


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: np.ndarray
    """Height × width for grey, height × width × 3 for colour. `read_picture` gives uint8, and `decode` any type."""
    format: str
    adjustments: tuple[str, ...] = ()
    """How this reading differs from Pillow's plain `convert("RGB")`, which other tools use."""
    raw: np.ndarray | None = None
    """The stored values, where the reading asks for them."""

    @property
    def rgb(self) -> np.ndarray:
        return self.pixels if self.pixels.ndim == 3 else np.repeat(self.pixels[..., None], 3, axis=2)


def is_picture_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES and not is_hidden(name)


@contextmanager
def whole_pictures_only() -> Iterator[None]:
    """Training scripts often tell Pillow to pad a truncated file, which would then be scored as a picture."""
    before, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = before


def open_image(data: Path | bytes) -> Image.Image:
    """Open a file for its header and metadata, without decoding the pixels."""
    try:
        image = Image.open(io.BytesIO(data) if isinstance(data, bytes) else data, formats=_FORMATS)
    except UnidentifiedImageError as error:
        if kind := foreign_kind(data):
            raise ForeignError(f"it is {kind}") from error
        raise UnreadableError("it is damaged, or not a picture in a known format") from error
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"it has more than the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or without_folders(str(error))) from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise UnreadableError(f"it has more than the limit of {MAX_PIXELS:,} pixels")
    return image


def read_picture(
    data: Path | bytes | np.ndarray | Picture, at_least: int | None = None, reading: Reading = ALONE
) -> Picture:
    """A file, its bytes or an array, in 8 bits. `at_least` lets a large JPEG be decoded smaller, to that side."""
    if isinstance(data, np.ndarray):
        picture = Picture(data, "array")
    elif isinstance(data, Picture):
        picture = data
    else:
        with open_image(data) as image:
            picture = decode(image, reading, lambda: open_image(data), None if reading.size else at_least)
    if picture.pixels.dtype.kind == "f" and not np.isfinite(picture.pixels).all():
        raise UnreadableError("it has NaN or infinite pixels")
    if reading.raw:
        return Picture(_preview(picture.pixels), picture.format, picture.adjustments, picture.pixels)
    if picture.pixels.dtype != np.uint8:
        picture = _in_eight_bits(picture, reading)
    if reading.size and reading.size != picture.pixels.shape[1::-1]:
        picture = Picture(_fitted(picture.pixels, reading.size), picture.format, picture.adjustments)
    return picture


def _raw_mode(tile: ImageFile._Tile) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _is_deep_colour(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", None)
    return bool(tiles and _DEEP_COLOUR.fullmatch(_raw_mode(tiles[0])))


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode[0] in "FI"


def is_deep(image: Image.Image) -> bool:
    """Whether a file that is not yet decoded has more than 8 bits in a channel."""
    return _is_deep_grey(image) or _is_deep_colour(image)


def _with_low_bytes(image: Image.Image) -> Image.Image:
    """Pillow keeps the high byte of 16-bit colour. Told the opposite byte order, it keeps the low one."""
    assert isinstance(image, ImageFile.ImageFile)
    for index, tile in enumerate(image.tile):
        mode = _raw_mode(tile)
        is_big = mode.endswith("B") or (mode.endswith("N") and sys.byteorder == "big")
        opposite = mode[:-1] + ("L" if is_big else "B")
        image.tile[index] = tile._replace(args=(opposite, *tile.args[1:]) if isinstance(tile.args, tuple) else opposite)
    return image


def _turn_upright(image: Image.Image) -> tuple[str, ...]:
    adjustments: tuple[str, ...] = ()
    if image.format != "TIFF":  # Loading a TIFF turns it and drops the tag, so that is left until the tag is read.
        image.load()
    # Malformed EXIF does not make the pixels unreadable. Pillow turns them first, and only then rewrites it.
    with suppress(SyntaxError, ValueError, TypeError, struct.error):
        if image.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
            adjustments = (TURNED,)
            ImageOps.exif_transpose(image, in_place=True)
    return adjustments


def decode(
    image: Image.Image, reading: Reading, reopen: Callable[[], Image.Image] | None = None, at_least: int | None = None
) -> Picture:
    """The upright values of an open picture, at their own depth. 16-bit colour takes a second pass, over `reopen()`."""
    file_format = "JPEG" if image.format == "MPO" else image.format or "array"
    try:
        if at_least:
            image.draft(None, (at_least, at_least))
        needs_low_bytes = _is_deep_colour(image) and reading.range_for(_UNSIGNED_16) != SIXTEEN_BITS
        adjustments = _turn_upright(image)
        if reopen and needs_low_bytes:
            with _with_low_bytes(reopen()) as low:
                _turn_upright(low)
                return Picture(np.asarray(image).astype(np.uint16) << 8 | np.asarray(low), file_format, adjustments)
        if _is_deep_grey(image):
            values = np.asarray(image)
            is_widened = image.mode == "I" and file_format in ("PNG", "PPM")
            return Picture(values.astype(np.uint16) if is_widened else values, file_format, adjustments)
        if reading.raw and image.mode in ("LA", "RGBA", "CMYK"):
            return Picture(np.asarray(image), file_format, adjustments)
        return _opaque(image, file_format, adjustments)
    except Exception as error:  # Decoders raise many kinds of error on damaged files.
        raise UnreadableError(without_folders(str(error))) from error


def _opaque(image: Image.Image, file_format: str, adjustments: tuple[str, ...]) -> Picture:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != 255:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
            adjustments = (*adjustments, FLATTENED)
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)), file_format, adjustments)


def colour_values(picture: Picture) -> np.ndarray:
    """Without the alpha of a 16-bit file, which has a range of its own."""
    return picture.pixels[..., :3] if picture.pixels.ndim == 3 else picture.pixels


def _in_eight_bits(picture: Picture, reading: Reading) -> Picture:
    values = colour_values(picture)
    try:
        # A rare deep file among 8-bit ones has no range of its set to go by.
        pixel_range = (0, 1) if values.dtype == bool else reading.range_for(values.dtype)
        pixels = to_bytes(values, pixel_range or next(iter(ranges_of([values]).values())))
    except UnclearRangeError as error:
        raise UnreadableError(str(error)) from error
    adjustments = picture.adjustments if picture.format == "array" else (*picture.adjustments, SCALED)
    if picture.pixels.shape[2:] == (4,):
        alpha = (picture.pixels[..., 3] >> 8).astype(np.uint8)
        return _opaque(Image.fromarray(np.dstack([pixels, alpha])), picture.format, adjustments)
    return Picture(pixels, picture.format, adjustments)


def _fitted(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize until the picture just covers the size, and keep the middle."""
    image = Image.fromarray(pixels)
    scale = max(wanted / side for wanted, side in zip(size, image.size, strict=True))
    spans = []
    for wanted, side in zip(size, image.size, strict=True):
        resized = max(wanted, round(side * scale))
        start = (resized - wanted) // 2
        spans.append((start * side / resized, (start + wanted) * side / resized))
    (left, right), (top, bottom) = spans
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC, box=(left, top, right, bottom)))


def _preview(values: np.ndarray) -> np.ndarray:
    """Any array as a picture: its two longest axes, and its first three channels or its first, at full contrast."""
    values = np.atleast_2d(values)
    sides = sorted(np.argsort(np.negative(values.shape), kind="stable")[:2].tolist())
    planes = np.moveaxis(values, sides, (0, 1))
    planes = planes.reshape(*planes.shape[:2], -1)
    shown = planes[..., :3] if planes.shape[2] >= 3 else planes[..., 0]
    if shown.dtype == np.uint8:
        return shown
    low, high = float(shown.min()), float(shown.max())
    return to_bytes(shown, (low, high if high > low else low + 1 + abs(low)))
