"""The pages of a TIFF file, each of which is a sample."""

import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from PIL import ExifTags, Image

from reportgen.core.errors import InputError
from reportgen.inputs.pictures import MAX_PIXELS, Picture, UnreadableError, decode, open_image
from reportgen.inputs.reading import Reading

TIFF_SUFFIXES = (".tif", ".tiff")
_PREVIEW_OR_MASK = 0b101


def _may_have_more_pages(data: Path | bytes) -> bool:
    """Follows the first page's link to the next, which is many times faster than opening the picture."""
    try:
        with io.BytesIO(data) if isinstance(data, bytes) else data.open("rb") as file:
            order = "<" if file.read(2) == b"II" else ">"
            version, first = struct.unpack(f"{order}HI", file.read(6))
            if version != 42:
                return version == 43  # BigTIFF
            file.seek(first)
            file.seek(12 * struct.unpack(f"{order}H", file.read(2))[0], io.SEEK_CUR)
            return any(file.read(4))
    except (OSError, struct.error):
        return False


def page_numbers(data: Path | bytes, name: str) -> list[int]:
    """Those of a file with several pages; none for any other file. Smaller copies of a page do not count."""
    if not _may_have_more_pages(data):
        return []
    try:
        image = open_image(data)
    except UnreadableError:
        return []
    numbers = []
    with image, warnings.catch_warnings():
        warnings.filterwarnings("error", "(?i).*(corrupt|truncated)")  # Pillow only warns where a file is cut.
        try:
            for number in count():
                image.seek(number)
                if not getattr(image, "tag_v2", {}).get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                    numbers.append(number)
        except EOFError:
            return [] if numbers == [0] else numbers
        except Exception as error:  # Damage raises many kinds of error.
            raise InputError(f"{name} is cut short or damaged after page {len(numbers):,}: {error}") from error
    return numbers


def _opened_at(data: Path | bytes, number: int) -> Image.Image:
    image = open_image(data)
    image.seek(number)
    return image


def read_pages(data: Path | bytes, numbers: Sequence[int], reading: Reading) -> Iterator[Picture | UnreadableError]:
    """Decoded in turn, since each page is found only by way of all before it."""
    with open_image(data) as image:
        for number in numbers:
            try:
                image.seek(number)
                if image.width * image.height > MAX_PIXELS:
                    raise UnreadableError(f"it has more than the limit of {MAX_PIXELS:,} pixels")
                yield decode(image, reading, partial(_opened_at, data, number))
            except UnreadableError as error:
                yield error
