"""Saving a candidate's samples for the explorer, within its part of the section's budget."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any

from reportgen.core.parallel import parallel_map
from reportgen.core.results import EXPLORER_CAP, EXPLORER_ROWS, HeldSamples, Section, View
from reportgen.suites.explorer import Order, Samples
from reportgen.suites.explorer_pictures import Copy, Pictures
from reportgen.suites.explorer_rows import Column, choose_rows, column_of, columns_of, distinct, flag_counts, ranks_of
from reportgen.suites.privacy import Guard

PREVIEW = 12
_WITHHELD = 0
"""Stands for a picture's place in its strip."""


def _views(
    section: Section, samples: Samples, columns: dict[str, Column], headings: Mapping[str, Sequence[str]]
) -> dict[str, View]:
    """What shows each metric's failing samples. A list of them becomes a flag among the columns."""
    views = {}
    for key, own in headings.items():
        by_kind = {columns[heading].kind: heading for heading in reversed(own) if heading in columns}
        views[key] = View(
            flag=by_kind.get("flag"), sort=by_kind.get("number"), descending=section.metrics[key].better != "higher"
        )
    for key, failing in samples.failing.items():
        if isinstance(failing, Order):
            views[key] = View(sort=failing.column, descending=failing.descending)
        elif isinstance(failing, str):
            views[key] = View(flag=failing)
        elif column := column_of([bool(fails) for fails in failing], len(samples.names)):
            views[key] = View(flag=f"fails {section.metrics[key].label if key in section.metrics else key}")
            columns[str(views[key].flag)] = column
    return {key: view for key, view in views.items() if (view.flag or view.sort) in columns}


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()


def _details(samples: Samples, rows: list[int]) -> list[dict[str, Any]]:
    return [
        {
            "lines": [[str(heading), str(text)] for heading, text in found.lines],
            "shapes": [
                shape._asdict() | {"points": [[round(float(at), 1) for at in point] for point in shape.points]}
                for shape in found.shapes
            ],
        }
        for found in (samples.details(rows) if samples.details else ())
    ]


def _allowed(samples: Samples, rows: list[int], pictures: Pictures, guard: Guard | None, whole: bool) -> dict[int, Any]:
    """By row: a copy of its picture, or None where that is withheld. What is known to be private is not even read."""
    if samples.pictures is None:
        return {}
    private = dict.fromkeys(compress(rows, samples.private(rows))) if guard and samples.private else {}
    wanted = [row for row in rows if row not in private]
    copies = pictures.read(samples.pictures, wanted, whole=whole, guard=guard) if wanted else {}
    if guard:
        allowed = guard.allows_queries([copy.query for copy in copies.values() if copy.query])
        private |= {row: None for row, is_allowed in zip(copies, allowed, strict=True) if not is_allowed}
    return copies | private


def _layer(
    stem: str, rows: list[int], found: Mapping[int, Copy | None], pictures: Pictures, save: Callable[[str, bytes], None]
) -> dict[str, Any]:
    """Save one picture for each row. Returns where each one is."""
    copies = {row: copy for row in rows if (copy := found.get(row))}
    places: dict[int, Any] = dict.fromkeys(found, _WITHHELD)
    sizes = []
    for number, (data, boxes) in enumerate(pictures.strips(copies)):
        save(f"{stem}-{number}.webp", data)
        sizes.append(len(data))
        places |= {row: [number, *box] for row, box in boxes.items()}
    large = {index: copies[row].large for index, row in enumerate(rows) if row in copies}
    for index, jpeg in large.items():
        if jpeg:
            save(f"{stem}-{index}.jpg", jpeg)
    return {
        "stem": stem,
        "bytes": sizes,
        "places": [places.get(row) for row in rows],
        "large": [index for index, jpeg in large.items() if jpeg],
    }


def save_samples(
    section: Section,
    samples: Samples,
    headings: Mapping[str, Sequence[str]],
    seed: int,
    guard: Guard | None,
    save: Callable[[str, bytes], None],
    budget: int,
) -> HeldSamples:
    """`headings` has each metric's own columns, from which its view follows unless `samples` gives one."""
    stem, count, shares = f"samples-{len(section.samples) + 1}", len(samples.names), max(1, len(section.candidates))
    columns = columns_of(samples)
    views = _views(section, samples, columns, headings)
    ranks = ranks_of(distinct(samples.keys or samples.names), seed)
    drawable = count if samples.drawable is None else samples.drawable
    draw = sorted(range(drawable), key=ranks.__getitem__) if samples.draw is None else samples.draw
    most = min(EXPLORER_CAP, max(PREVIEW, EXPLORER_ROWS // shares))
    drawn = min(drawable, most)
    rows = choose_rows([*draw, *range(drawable, count)], columns, drawn, most)

    details = _details(samples, rows)
    listed = {
        "names": [samples.names[row] for row in rows],
        "keys": [ranks[row] for row in rows],
        "columns": [
            {"name": name, "kind": column.kind, "cells": column.saved(rows)} for name, column in columns.items()
        ],
    }
    sources = {} if guard else samples.sources
    # The preview counts as pictures of twice the size, and each picture's place takes some text.
    room = budget / shares - len(_json([listed, details]))
    pictures = Pictures(max(200, room / (len(rows) * (1 + len(sources)) + 2 * PREVIEW) - 50))
    flags = {name: column.cells for name, column in columns.items() if column.kind == "flag"}
    flagged = [row for row in rows if any(cells[row] for cells in flags.values())]
    by_interest = list(dict.fromkeys([*rows[:PREVIEW], *flagged, *rows[drawn:], *rows]))
    found = _allowed(samples, by_interest, pictures, guard, any(own["shapes"] for own in details))
    layers = [_layer(stem, rows, found, pictures, save)]
    for number, (caption, loader) in enumerate(sources.items(), 1):
        theirs = pictures.read(loader, by_interest, whole=False, guard=None)
        layers.append(_layer(f"{stem}-source{number}", rows, theirs, pictures, save) | {"caption": caption})
    save(f"{stem}.json", _json(listed | {"layers": layers}))
    for row, own in zip(rows, details, strict=False):
        own |= {"size": found[row].size} if own["shapes"] and found.get(row) else {"shapes": []}
    if details:
        save(f"{stem}-details.json", _json(details))

    preview = [row for row in rows[:drawn] if found.get(row)][:PREVIEW]
    for number, data in enumerate(parallel_map(pictures.preview, [found[row] for row in preview])):
        save(f"{stem}-preview-{number}.webp", data)
    asked = columns.get("prompt") or columns.get("class")
    return HeldSamples(
        stem=stem,
        total=samples.total or count,
        held=len(rows),
        drawn=drawn,
        shown=sum(map(bool, found.values())),
        withheld=sum(copy is None for copy in found.values()),
        columns={name: column.kind for name, column in columns.items()},
        flagged=flag_counts(samples, columns),
        flagged_held=dict.fromkeys(samples.flagged, 0)
        | {name: sum(bool(cells[row]) for row in rows) for name, cells in flags.items()},
        views=views,
        preview=[samples.names[row] for row in preview],
        asked=[str(cell or "") for cell in asked.saved(preview)] if asked else [],
    )
