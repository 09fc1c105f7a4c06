"""The line that says what was read from a set."""

from collections import Counter
from collections.abc import Iterable, Sequence

from reportgen.inputs.features import Features
from reportgen.inputs.listings import Entry
from reportgen.inputs.pixel_ranges import range_text
from reportgen.inputs.samples import EIGHT_BITS, ImageSet, LeftOut

_NAMED_AT_MOST = 3


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def draw_role(candidate: str, number: int) -> str:
    """Draws are counted from 0."""
    return f"Candidate {candidate}" + (f", draw {number + 1}" if number else "")


def describe_sizes(pictures: Sequence[Entry]) -> str:
    sizes = Counter((entry.width, entry.height) for entry in pictures)
    smallest, largest = (f"{w}×{h}" for w, h in (pick(sizes, key=lambda s: (s[0] * s[1], s)) for pick in (min, max)))
    return smallest if len(sizes) == 1 else f"{len(sizes):,} sizes, from {smallest} to {largest}"


def _depth(images: ImageSet) -> str:
    reading, depth = images.reading, " and ".join(images.depths)
    if reading.raw:
        return f"{depth}, given raw to the encoder"
    if reading.stated_range and depth != EIGHT_BITS:
        return f"{depth}, read as {range_text(reading.stated_range)} and clipped beyond"
    ranges = " and ".join(map(range_text, reading.found_ranges.values()))
    return f"{depth}, read as {ranges}" if ranges else f"{depth}, {'0 to 1' if depth == 'bool' else '0 to 255'}"


def _share(count: int, total: int) -> str:
    return "" if count == total else f" on {count:,}"


def _labels(entries: Sequence[Entry]) -> str:
    labels = [entry.label for entry in entries if entry.label]
    classes = sorted({*labels})
    named = ", ".join(name[:40] for name in classes[:_NAMED_AT_MOST]) + (", …" if classes[_NAMED_AT_MOST:] else "")
    told = f"labels{_share(len(labels), len(entries))} in {counted(len(classes), 'class', 'classes')} ({named})"
    return told if labels else "no labels"


def _left_out(entries: Sequence[Entry], left_out: LeftOut) -> str:
    unreadable = sum(bool(entry.problem) for entry in entries)
    told = ", ".join(filter(None, (f"{unreadable:,} unreadable" if unreadable else "", str(left_out))))
    return f"left out: {told}" if told else "nothing left out"


def describe_features(features: Features, entries: Sequence[Entry]) -> str:
    count = counted(sum(not entry.problem for entry in entries), "feature vector")
    held = f"{count} of {features.shape[1]:,} values from {features.origin}; {features.matrices[0].dtype.name}"
    return f"{held}; {_labels(entries)}; {_left_out(entries, features.left_out)}"


def describe(images: ImageSet, entries: Sequence[Entry]) -> str:
    """`entries` are those of every sample."""
    pictures = [entry for entry in entries if not entry.problem]
    parts = [f"{counted(len(pictures), 'picture')} from {images.origin}"]
    if pictures:
        parts.append(describe_sizes(pictures) + (", after resizing and a centre crop" if images.reading.size else ""))
        formats = " and ".join(sorted({entry.format for entry in pictures} - {"array", ""}))
        parts.append(", ".join(filter(None, (formats, _depth(images)))))
    prompts = sum(bool(entry.prompt) for entry in entries)
    origin = images.prompts_from and f" from {images.prompts_from}"
    parts += [_labels(entries), f"prompts{_share(prompts, len(entries))}{origin}" if prompts else "no prompts"]
    adjusted = Counter(adjustment for entry in pictures for adjustment in entry.adjustments)
    parts += [f"{count:,} {adjustment}, which other tools do not do" for adjustment, count in sorted(adjusted.items())]
    return "; ".join([*parts, _left_out(entries, images.left_out)])


def describe_unlisted(images: ImageSet, sizes: Iterable[tuple[int, int] | None]) -> str:
    """For a suite that decodes the pictures itself, and gives each one's width and height, or None."""
    entries = [
        Entry(0, "", sample.label, sample.prompt, width=size[0], height=size[1])
        if size
        else Entry(0, "", sample.label, sample.prompt, "unreadable")
        for sample, size in zip(images, sizes, strict=True)
    ]
    return describe(images, entries)
