"""One picture, from a file or an array, as upright 8-bit pixels."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from reportgen.core.errors import InputError, without_folders

MAX_PIXELS = 120_000_000
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm", ".avif"}
    # Pillow cannot read these, but they are pictures: count them as unreadable instead of passing over them.
    | {".heic", ".heif", ".jxl"}
)
# Naming the decoders keeps a disguised file away from those that start other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")

TURNED = "turned upright by their EXIF orientation"
FLATTENED = "laid over white because of transparency"
SCALED = "scaled down to 8 bits"

# MAX_PIXELS is the limit here; Pillow would warn about ordinary 100-megapixel photographs.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Pillow refuses a PNG whose colour profile or XMP is over 1 MB, as some real ones are.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 16 << 20)


class UnreadableError(InputError):
    """One sample cannot be decoded. The message is the cause, fit for a report."""


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: np.ndarray
    """uint8: height × width for grey, height × width × 3 for colour."""
    format: str
    adjustments: tuple[str, ...] = ()
    """How this reading differs from Pillow's plain `convert("RGB")`, which other tools use."""

    @property
    def rgb(self) -> np.ndarray:
        return self.pixels if self.pixels.ndim == 3 else np.repeat(self.pixels[..., None], 3, axis=2)


def pixel_scale(dtype: np.dtype, low: float, high: float) -> tuple[float, float]:
    """The values that stand for black and white in pixels of this type and extent."""
    if dtype.kind == "b":
        return 0, 1
    if dtype == np.uint8:
        return 0, 255
    if dtype.kind == "u" and dtype.itemsize == 2 and high > 255:
        return 0, 65535
    for black, white in ((0, 1), (-1, 1), (0, 255)):
        span = white - black
        slack = span * 1e-3
        # The values must fit the range and also reach well into both of its halves.
        if black - slack <= low < black + span / 4 and black + span / 2 < high <= white + slack:
            return black, white
    raise InputError(
        f"the {dtype} pixels run from {low:.4g} to {high:.4g}, which is not clearly 0 to 1, -1 to 1 or 0 to 255; "
        "convert them to uint8"
    )


def to_bytes(pixels: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if not np.isfinite(pixels).all():
        raise UnreadableError("it has NaN or infinite pixels")
    black, white = scale
    return np.rint((pixels.astype(np.float32) - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)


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
        raise UnreadableError("it is damaged, or not a picture in a known format") from error
    except Image.DecompressionBombError as error:
        raise UnreadableError(f"it has more than the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or without_folders(str(error))) from error
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise UnreadableError(f"it has more than the limit of {MAX_PIXELS:,} pixels")
    return image


def read_picture(data: Path | bytes | np.ndarray, at_least: int | None = None) -> Picture:
    """Decode a file, its bytes, or one uint8 array. `at_least` lets a large JPEG be decoded smaller, to that side."""
    if isinstance(data, np.ndarray):
        has_alpha = data.ndim == 3 and data.shape[2] == 4
        return _convert(Image.fromarray(data), "array") if has_alpha else Picture(data, "array")
    with open_image(data) as image:
        try:
            if at_least:
                image.draft(None, (at_least, at_least))
            return _convert(image, "JPEG" if image.format == "MPO" else str(image.format))
        except Exception as error:  # Decoders raise many kinds of error on damaged files.
            raise UnreadableError(without_folders(str(error))) from error


def _convert(image: Image.Image, file_format: str) -> Picture:
    adjustments = []
    if file_format != "TIFF":  # Loading a TIFF turns it and drops the tag, so that is left until the tag is read.
        image.load()
    # Malformed EXIF does not make the pixels unreadable. Pillow turns them first, and only then rewrites it.
    with suppress(SyntaxError, ValueError, TypeError, struct.error):
        if image.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
            adjustments.append(TURNED)
            ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F" or image.mode.startswith("I"):
        deep = np.asarray(image)
        least_peak = 256 if (image.mode, file_format) == ("I", "TIFF") else 0  # 32 bits do not tell their range.
        is_16_bit = image.mode != "F" and deep.min() >= 0 and least_peak <= deep.max() <= 65535
        pixels = to_bytes(deep, (0, 65535) if is_16_bit else pixel_scale(deep.dtype, deep.min(), deep.max()))
        return Picture(pixels, file_format, (*adjustments, SCALED))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != 255:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
            adjustments.append(FLATTENED)
    return Picture(np.asarray(image if image.mode == mode else image.convert(mode)), file_format, tuple(adjustments))
