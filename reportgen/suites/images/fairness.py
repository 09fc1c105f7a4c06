"""How each set was read, and the differences between sets that move a number without any difference in quality."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from reportgen.suites.images.sets import EncodedSet

_NAMED_AT_MOST = 6


@dataclass(frozen=True)
class Profile:
    count: int
    size: str | None
    """The picture size that most samples have; None for features or mixed sizes."""
    is_jpeg: bool | None
    description: str

    @classmethod
    def of(cls, encoded: EncodedSet) -> Self:
        if not encoded.total:
            count = encoded.fitted_count
            return cls(
                count,
                None,
                None,
                f"statistics of {count:,} images" if count else "statistics of an unstated number of images",
            )
        pictures = [entry for entry in encoded.entries if entry.width]
        sizes = Counter(f"{entry.width}×{entry.height}" for entry in pictures)
        formats = Counter(entry.format for entry in pictures)
        size = next((size for size, count in sizes.most_common(1) if count > len(pictures) / 2), None)
        parts = [f"{len(encoded):,} {'pictures' if encoded.given.images else 'feature vectors'}"]
        if pictures:
            parts += [size if size and len(sizes) == 1 else f"{len(sizes):,} sizes", " and ".join(sorted(formats))]
        parts += [f"{len(encoded.unreadable):,} unreadable"] * bool(encoded.unreadable)
        adjusted = Counter(adjustment for entry in pictures for adjustment in entry.adjustments)
        parts += [
            f"{count:,} {adjustment}, which other tools do not do" for adjustment, count in sorted(adjusted.items())
        ]
        parts += encoded.given.images.notes if encoded.given.images else []
        parts += ["Fréchet distances use the statistics in the file"] * bool(encoded.stated)
        return cls(len(encoded), size, formats["JPEG"] > len(pictures) / 2 if pictures else None, "; ".join(parts))


def _listed(values: Mapping[str, object]) -> str:
    named = [f"{name}: {value}" for name, value in values.items()]
    return ", ".join(named[:_NAMED_AT_MOST]) + (", …" if len(named) > _NAMED_AT_MOST else "")


def unfair_comparisons(reference: Profile, candidates: Mapping[str, Profile]) -> Iterator[str]:
    counts = {name: profile.count for name, profile in candidates.items() if profile.count}
    if counts and min(counts.values()) < 0.95 * max(counts.values()):
        yield (
            f"Unequal numbers of samples ({_listed(counts)}). FID and coverage favour the larger set; "
            "compare by KID, or set --samples."
        )
    everyone = {"the reference": reference, **candidates}
    sizes = {name: profile.size for name, profile in everyone.items() if profile.size}
    if len(set(sizes.values())) > 1:
        yield f"Unequal resolutions ({_listed(sizes)}). Part of each distance comes from resizing, not from the model."
    kinds = {name: "JPEG" if p.is_jpeg else "not JPEG" for name, p in everyone.items() if p.is_jpeg is not None}
    if len(set(kinds.values())) > 1:
        yield f"JPEG against other formats ({_listed(kinds)}). Compression too slight to see can move FID."
