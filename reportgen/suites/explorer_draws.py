"""A candidate's several draws in one explorer: the first, and the flagged samples of the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import Any

from reportgen.core.results import EXPLORER_CAP
from reportgen.suites.explorer import Details, Loader, Samples
from reportgen.suites.explorer_rows import choose_rows, columns_of, flag_counts


def flagged_part(samples: Samples, number: int) -> Samples:
    """Of the draw with that number. Only its loaders are kept, so that its features can be freed."""
    columns = columns_of(samples)
    flags = {heading: column for heading, column in columns.items() if column.kind == "flag"}
    rows = choose_rows(range(len(samples.names)), flags, 0, EXPLORER_CAP)
    details = list(samples.details(rows)) if samples.details else [Details()] * len(rows)
    private = samples.private(rows) if samples.private else [False] * len(rows)
    places = {row: place for place, row in enumerate(rows)}

    def renumbered(load: Loader) -> Loader:
        return lambda wanted: ((places[row], picture) for row, picture in load([rows[place] for place in wanted]))

    return Samples(
        [f"draw {number}: {samples.names[row]}" for row in rows],
        samples.pictures and renumbered(samples.pictures),
        {heading: [column.cells[row] for row in rows] for heading, column in columns.items()},
        details=lambda wanted: [details[place] for place in wanted],
        private=lambda wanted: [private[place] for place in wanted],
        sources={caption: renumbered(load) for caption, load in samples.sources.items()},
        total=samples.total or len(samples.names),
        flagged=flag_counts(samples, columns),
    )


def joined(draws: Sequence[Samples]) -> Samples:
    """The rows of one after those of another. The first gives the seeded draw and the views."""
    first, columns = draws[0], [columns_of(samples) for samples in draws]
    starts = list(accumulate((len(samples.names) for samples in draws), initial=0))

    def split(rows: list[int]) -> Iterator[tuple[Samples, int, list[int]]]:
        for samples, start, end in zip(draws, starts, starts[1:], strict=False):
            if own := [row - start for row in rows if start <= row < end]:
                yield samples, start, own

    def loader(caption: str | None = None) -> Loader:
        return lambda rows: (
            (start + row, picture)
            for samples, start, own in split(rows)
            if (load := samples.sources.get(caption) if caption else samples.pictures)
            for row, picture in load(own)
        )

    def gathered(function: str, default: Any, rows: list[int]) -> list[Any]:
        found: dict[int, Any] = {}
        for samples, start, own in split(rows):
            if values_of := getattr(samples, function):
                found |= zip((start + row for row in own), values_of(own), strict=True)
        return [found.get(row, default) for row in rows]

    def cells(heading: str) -> Iterator[Any]:
        for samples, own in zip(draws, columns, strict=True):
            yield from own[heading].cells if heading in own else [None] * len(samples.names)

    flagged = Counter[str]()
    for samples, own in zip(draws, columns, strict=True):
        flagged.update(flag_counts(samples, own))
    return Samples(
        [name for samples in draws for name in samples.names],
        first.pictures and loader(),
        {heading: list(cells(heading)) for heading in dict.fromkeys(chain(*columns))},
        first.failing,
        first.details and (lambda rows: gathered("details", Details(), rows)),
        lambda rows: gathered("private", False, rows),
        {caption: loader(caption) for caption in first.sources},
        keys=[key for samples in draws for key in samples.keys or samples.names],
        draw=first.draw,
        drawable=len(first.names) if first.drawable is None else first.drawable,
        total=sum(samples.total or len(samples.names) for samples in draws),
        flagged=flagged,
    )
