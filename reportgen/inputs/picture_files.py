"""Picture files as samples, whether a folder or an archive holds them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from reportgen.core.errors import InputError
from reportgen.core.parallel import parallel_map
from reportgen.inputs.annotations import Rows, annotate
from reportgen.inputs.choosing import spread
from reportgen.inputs.file_lists import printable
from reportgen.inputs.members import Member, read_members
from reportgen.inputs.pictures import (
    ForeignError,
    Picture,
    UnreadableError,
    colour_values,
    decode,
    is_deep,
    is_picture_name,
    open_image,
)
from reportgen.inputs.reading import PLAIN, Reading
from reportgen.inputs.samples import EIGHT_BITS, Contents, Data, Item, LeftOut
from reportgen.inputs.tiff_pages import TIFF_SUFFIXES, page_numbers, read_pages

PROBED = 100
"""The headers of this many files tell whether a set has more than 8 bits."""
_DEPTHS = {"F": "32-bit float", "I": "32-bit or signed"}


def sizes_of(members: Sequence[Member], names: Collection[str]) -> dict[str, tuple[int, int]]:
    wanted = [member for member in members if member.name in names]
    sizes = {}
    for member, data in zip(wanted, read_members(wanted), strict=True):
        with suppress(UnreadableError), open_image(data) as image:
            sizes[member.name] = image.size
    return sizes


def depths_of(files: Iterable[tuple[str, Data]], label: str) -> list[str]:
    """The depths among some of a set's files. A set that has only pointers or HEIC pictures is refused."""
    depths, foreign = set(), None
    for name, data in files:
        try:
            if isinstance(data, Path | bytes):
                with open_image(data) as image:
                    is_plain_16 = image.format in ("PNG", "PPM") or image.mode not in _DEPTHS
                    depths.add(EIGHT_BITS if not is_deep(image) else "16-bit" if is_plain_16 else _DEPTHS[image.mode])
        except ForeignError as error:
            foreign = foreign or f"{label}: {name} cannot be read: {error}"
        except UnreadableError:
            continue
    if foreign and not depths:
        raise InputError(foreign)
    return sorted(depths)


def deep_values(items: Iterable[Item], depths: Collection[str]) -> Iterator[np.ndarray]:
    """The values of every picture with more than 8 bits. Where `depths` has none such, nothing is read."""

    def values(item: Item) -> np.ndarray | None:
        data = item[1]
        if isinstance(data, Path | bytes):
            with suppress(UnreadableError), open_image(data) as image:
                return colour_values(decode(image, PLAIN, lambda: open_image(data))) if is_deep(image) else None
        return colour_values(data) if isinstance(data, Picture) else data if isinstance(data, np.ndarray) else None

    if {*depths} - {EIGHT_BITS}:
        yield from (found for found in parallel_map(values, items) if found is not None)


def picture_contents(
    pictures: Sequence[Member], everything: Sequence[Member], rows: Rows, origin: str, label: str, left_out: LeftOut
) -> Contents:
    stated, used = annotate(pictures, everything, rows)
    left_out.add("other files", [printable(m.name) for m in everything if not (is_picture_name(m.name) or m in used)])
    is_one_container = pictures[0].container is pictures[-1].container
    shown = [printable(m.name if is_one_container else f"{m.container.path.name}/{m.name}") for m in pictures]
    tiffs = [index for index, member in enumerate(pictures) if member.name.lower().endswith(TIFF_SUFFIXES)]
    pages = {
        index: numbers
        for index, data in zip(tiffs, read_members(pictures[index] for index in tiffs), strict=True)
        if (numbers := page_numbers(data, f"{label}: {shown[index]}"))
    }

    def items(reading: Reading) -> Iterator[Item]:
        for index, data in enumerate(read_members(pictures)):
            if index in pages:
                for number, page in enumerate(read_pages(data, pages[index], reading), 1):
                    yield f"{shown[index]}#{number}", page, *stated[index]
            else:
                yield shown[index], data, *stated[index]

    probed = spread(pictures, PROBED) if pictures[0].container.is_seekable else pictures[:PROBED]
    depths = depths_of(zip((printable(member.name) for member in probed), read_members(probed), strict=True), label)
    count = len(pictures) + sum(len(numbers) - 1 for numbers in pages.values())
    return Contents(origin, count, items, lambda: deep_values(items(PLAIN), depths), depths)
