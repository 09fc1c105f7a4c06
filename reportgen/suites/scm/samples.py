"""A set's images for the sample explorer, each with its faults."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby, islice

import numpy as np

from reportgen.core.results import About
from reportgen.inputs.listings import samples_at
from reportgen.inputs.samples import ImageSet
from reportgen.suites.checks import TRAINING_COPIES
from reportgen.suites.explorer import Cells, Details, Order, Samples, Shape
from reportgen.suites.explorer_draws import flagged_part
from reportgen.suites.recorder import Recorder
from reportgen.suites.scm.checker import Fault
from reportgen.suites.scm.context import Draw
from reportgen.suites.scm.kinds import SIDE
from reportgen.suites.scm.reading import MOST_PLACES, images_at

_LINES_OF_A_RULE, _MOST_SHAPES = 6, 32
_INVALID, _REPEAT, _UNREADABLE, _BETWEEN = "invalid", "repeats training", "not judged", "between classes"
_BROKEN = {
    "pattern": "wrong squares",
    "forbidden": "forbidden square",
    "intensity": "wrong histogram",
    "texture": "correlated pixels",
    "region_count": "wrong cell count",
    "shade_order": "shades out of order",
    "flat_shading": "not flat",
    "legible": "illegible",
    "letter_counts": "wrong counts",
    "pairs": "broken pair",
}
_CORRELATION = "shade and area correlation"


def _shapes(fault: Fault, tiles: int) -> Iterator[Shape]:
    """A fault of many places is one of the whole image, and gets none."""
    if not 0 < len(fault.places) <= MOST_PLACES:
        return
    for place in fault.places if tiles else ():
        side = SIDE // tiles
        top, left = (side * along for along in divmod(place, tiles))
        yield Shape("box", [(left, top), (left + side, top + side)])
    yield from (Shape("point", [spot]) for spot in fault.spots)
    if len(fault.spots) > 1:
        yield Shape("line", fault.spots)


def _described(faults: Sequence[Fault], tiles: int) -> Details:
    lines = []
    shapes: list[Shape] = []
    for rule, group in groupby(faults, lambda fault: fault.rule):
        own, label = list(group), _BROKEN[rule].capitalize()
        lines += [(label, f"{f.where}: found {f.found}; required {f.required}") for f in own[:_LINES_OF_A_RULE]]
        if more := len(own[_LINES_OF_A_RULE:]):
            lines.append((label, f"and {more} more"))
        shapes += islice(chain.from_iterable(_shapes(fault, tiles) for fault in own), _MOST_SHAPES)
    return Details(lines, shapes)


def _details(images: ImageSet, draw: Draw, rows: list[int]) -> list[Details]:
    readings, faults = draw.readings, defaultdict(list)
    for position, fault in readings.faults:
        faults[position].append(fault)
    # Those past the end of the table of faults are read again.
    lacking = [row for row in rows if not (draw.kept["valid"][row] or row in faults or row in readings.problems)]
    faults |= {row: draw.checker.read(pixels).faults(draw.limits) for row, pixels in images_at(images, lacking)}
    return [
        Details([("Not judged", readings.problems[row])])
        if row in readings.problems
        else _described(faults[row], draw.checker.tiles)
        for row in rows
    ]


def _samples_of(images: ImageSet, draw: Draw, metrics: Mapping[str, About]) -> Samples:
    readings, checker = draw.readings, draw.checker
    facts, (tally, tally_label, _) = readings.columns, checker.tally
    broken = {rule: _BROKEN[rule] for rule in draw.limits}
    repeats = readings.of_every_image([name is not None for name in draw.repeated])
    judged: dict[str, np.ndarray] = {
        f"{metrics[rule].label}: {'tolerances' if limit else 'mistakes'}": facts[rule] / (limit or 1)
        for rule, limit in draw.limits.items()
    }
    judged[tally_label] = facts[tally]
    if "class" in facts:
        judged["nearest class"] = np.array(checker.classes)[facts["class"].astype(int) - 1]
        judged[_BETWEEN] = facts["between"] > 0
    if "correlation" in facts:
        judged[_CORRELATION] = facts["correlation"]
    columns: dict[str, Cells] = {
        _INVALID: ~draw.kept["valid"],
        **{flag: ~draw.kept[rule] for rule, flag in broken.items()},
        _UNREADABLE: [row in readings.problems for row in range(draw.n)],
        _REPEAT: repeats if draw.training else [],
        **{heading: readings.of_every_image(values.tolist()) for heading, values in judged.items()},
    }
    return Samples(
        names=readings.names,
        pictures=lambda rows: samples_at(images, rows),
        columns=columns,
        failing={
            "valid": _INVALID,
            **broken,
            "unreadable": _UNREADABLE,
            "between_classes": _BETWEEN,
            "shade_correlation": Order(_CORRELATION, descending=False),
            **dict.fromkeys(("repeats", TRAINING_COPIES), _REPEAT),
        },
        details=lambda rows: _details(images, draw, rows),
        private=lambda rows: [bool(repeats[row]) for row in rows],
    )


def record_samples(recorder: Recorder, name: str, draws: Sequence[tuple[ImageSet, Draw]]) -> None:
    if recorder.is_kept:
        first, *others = (_samples_of(images, draw, recorder.section.metrics) for images, draw in draws)
        recorder.samples(name, first, [flagged_part(samples, number) for number, samples in enumerate(others, 2)])
