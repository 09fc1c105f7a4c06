"""The differences between sets that move a number without any difference in quality."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from reportgen.suites.images.sets import EncodedSet
from reportgen.suites.images.settings import are_unequal

_NAMED_AT_MOST = 3
_RATIOS = ((1, 1), (5, 4), (4, 3), (3, 2), (16, 9), (2, 1), (3, 1), (4, 1))


def _shape(width: int, height: int) -> str:
    """The aspect ratio, as the nearest in small numbers."""
    if width < height:
        return ":".join(reversed(_shape(height, width).split(":")))
    ratio = min(_RATIOS, key=lambda ratio: abs(math.log(ratio[0] * height / (ratio[1] * width))))
    return f"{ratio[0]}:{ratio[1]}"


@dataclass(frozen=True)
class Profile:
    """What most of a set's pictures have. None where it holds no pictures."""

    count: int
    size: str | None
    shape: str | None
    is_jpeg: bool | None

    @classmethod
    def of(cls, encoded: EncodedSet) -> Self:
        pictures = [entry for entry in encoded.entries if entry.width]
        if not pictures:
            return cls(len(encoded) if encoded.total else encoded.fitted_count, None, None, None)
        sizes = Counter[str]()
        shapes = Counter[str]()
        for (width, height), count in Counter((entry.width, entry.height) for entry in pictures).items():
            sizes[f"{width}×{height}"] += count
            shapes[_shape(width, height)] += count
        # A few odd pictures move no number, but a tenth of the set does.
        size, shape = (
            value if count >= 0.9 * len(pictures) else mixed
            for counts, mixed in ((sizes, "mixed sizes"), (shapes, "mixed shapes"))
            for value, count in counts.most_common(1)
        )
        return cls(len(encoded), size, shape, sum(entry.format == "JPEG" for entry in pictures) > len(pictures) / 2)


def _listed(values: Mapping[str, object]) -> str:
    """Grouped by value, so that the odd one is named however many others there are."""
    groups = defaultdict(list)
    for name, value in values.items():
        groups[value].append(name)
    return "; ".join(
        ", ".join(names[:_NAMED_AT_MOST])
        + (f" and {len(names) - _NAMED_AT_MOST:,} more" if names[_NAMED_AT_MOST:] else "")
        + f": {value}"
        for value, names in groups.items()
    )


def unfair_comparisons(reference: Profile, candidates: Mapping[str, Profile]) -> Iterator[str]:
    counts = {name: profile.count for name, profile in candidates.items() if profile.count}
    if are_unequal(counts.values()):
        yield (
            f"Unequal numbers of samples ({_listed(counts)}). FID and coverage favour the larger set; "
            "compare by KID, or set --samples."
        )
    everyone = {"the reference": reference, **candidates}
    sizes = {name: profile.size for name, profile in everyone.items() if profile.size}
    shapes = {name: profile.shape for name, profile in everyone.items() if profile.shape}
    own_sizes = {profile.size for profile in candidates.values() if profile.size}
    can_be_fitted = reference.size and len(own_sizes) == 1 and "mixed sizes" not in own_sizes
    advice = " --fit-reference resizes and centre-crops the reference to match." if can_be_fitted else ""
    if len(set(sizes.values())) > 1:
        cause = "Part of each distance comes from resizing, not from the model."
        yield f"Unequal resolutions ({_listed(sizes)}). {cause}{advice}"
    if len(set(shapes.values())) > 1:
        yield f"Unequal shapes ({_listed(shapes)}). The encoder stretches or crops them differently.{advice}"
    kinds = {name: "JPEG" if p.is_jpeg else "not JPEG" for name, p in everyone.items() if p.is_jpeg is not None}
    if len(set(kinds.values())) > 1:
        yield f"JPEG against other formats ({_listed(kinds)}). Compression too slight to see can move FID."
