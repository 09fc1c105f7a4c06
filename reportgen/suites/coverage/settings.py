"""The `coverage` section of a plan."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from reportgen.core.errors import InputError, suggest
from reportgen.core.gates import Gate
from reportgen.core.models import OneOrMore
from reportgen.inputs.points import read_points
from reportgen.inputs.sources import Source
from reportgen.suites.coverage.targets import DEFAULT_PRESET, LARGEST, MAX_MODES, PRESETS, Target, is_usable
from reportgen.suites.settings import SuiteSettings

Rows = list[list[float]]


def _read_centers(value: Any, info: ValidationInfo) -> str | Rows | Source:
    if isinstance(value, list | tuple):
        try:
            return [[float(x) for x in row] if isinstance(row, list | tuple) else [float(row)] for row in value]
        except (TypeError, ValueError):
            return _read_centers(np.asarray(value), info)
    if isinstance(value, str) and (preset := value.strip().lower().replace("_", "-")) in PRESETS:
        return preset
    try:
        return Source.of(value, (info.context or {}).get("base"))
    except ValueError as error:
        if isinstance(value, str) and not Path(value).suffix:
            raise ValueError(f"'{value}' is neither a file nor a preset; {suggest(value, PRESETS)}") from error
        if isinstance(value, np.ndarray):
            raise ValueError("write each centre as a list of numbers, as in [[0, 0], [1, 1]]") from error
        raise


Centers = Annotated[
    str | Rows | Source,
    PlainValidator(_read_centers, json_schema_input_type=str | Rows),
    PlainSerializer(lambda centers: centers.label if isinstance(centers, Source) else centers),
]
Positive = Annotated[float, Field(gt=0, le=LARGEST)]


class Settings(SuiteSettings):
    """Judge sets of points against known modes. A set is a CSV, TSV, text, `.npy` or `.npz` file."""

    suite = "coverage"
    default_title = "Mode coverage"

    centers: Centers = DEFAULT_PRESET
    """The modes: `four-rings`, `ring-of-8`, `grid-of-25`, a file of points, or a list such as `[[0, 0], [3, 0]]`."""
    radius: float | None = Field(None, ge=0, le=LARGEST)
    """How far real points lie from their centre. Defaults to 0.2, or to 0 for `ring-of-8` and `grid-of-25`."""
    accept: Positive | None = None
    """The furthest that an accepted point may lie from its centre. Defaults to the radius plus 0.25
    (plus 0.06 for `ring-of-8`, 0.15 for `grid-of-25`)."""
    shares: list[Positive] = Field(default_factory=list)
    """The expected weight of each centre, in their order. Defaults to equal shares."""
    training: Source | None = None
    """The points that the generators were trained on, to look for copies of them."""
    development: Source | None = None
    """Real points that were held out of training. They show what a set that copies nothing would score."""
    near: OneOrMore[Positive] = Field([0.02, 0.1], min_length=1, max_length=6)
    """A point strictly closer than this to a training point is flagged. The first threshold gives
    `near_training`; the page shows the others beside it."""
    tolerance: Positive = 0.001
    """Points no further apart than this count as one in `separated`."""
    samples: int | None = Field(None, gt=0)
    """Judge only the first so many points of each candidate. That is part of the same draw, not a new one."""
    prefixes: OneOrMore[Annotated[int, Field(gt=0)]] = Field(default_factory=list, max_length=6)
    """Smaller counts that the page shows beside the whole sets. Defaults to a third of the smallest set."""
    contract: Literal["broad-coverage"] | None = None
    """Adds the gates `accepted >= 3/4`, every mode and `distinct >= 2/3`, and with a training set the review gate
    `near_training <= 1/10`."""

    def problems(self) -> Iterator[str]:
        try:
            if (target := self.target).accept < target.radius:
                yield f"accept ({target.accept:g}) is below the radius ({target.radius:g}): no real point passes"
        except InputError as error:
            yield str(error)

    @cached_property
    def target(self) -> Target:
        preset = PRESETS[self.centers if isinstance(self.centers, str) else DEFAULT_PRESET]
        notes: list[str] = []
        if isinstance(self.centers, Source):
            self.centers.watch()
            found = read_points(self.centers)
            centers, label, notes = found.points, found.label, found.notes
        else:
            rows = preset.centers if isinstance(self.centers, str) else self.centers
            if len({len(row) for row in rows}) > 1:
                raise InputError("centers: every centre needs the same number of coordinates")
            centers, label = np.array(rows, float), "centers"
        if not centers.size or len(centers) > MAX_MODES:
            raise InputError(f"{label}: there must be from 1 to {MAX_MODES:,} centres, not {len(centers):,}")
        if not (usable := is_usable(centers)).all():
            raise InputError(f"{label}: centre {usable.argmin() + 1} has a missing or infinite coordinate")
        if len(np.unique(centers, axis=0)) < len(centers):
            raise InputError(f"{label}: a centre is given twice")
        if self.shares and len(self.shares) != len(centers):
            raise InputError(f"shares has {len(self.shares)} values for {len(centers)} centres")
        weights = np.array(self.shares or [1.0] * len(centers))
        radius = preset.radius if self.radius is None else self.radius
        accept = self.accept or round(radius + preset.margin, 12)
        return Target(centers, radius, accept, weights / weights.sum(), [f"{label}: {note}." for note in notes])

    def contract_gates(self) -> list[Gate]:
        if not self.contract:
            return []
        rules = ["accepted >= 3/4", f"modes >= {len(self.target.centers)}", "distinct >= 2/3"]
        if self.training:
            rules.append("review: near_training <= 1/10")
        return [Gate.parse(rule) for rule in rules]

    def all_gates(self) -> list[Gate]:
        return [*(gate for gate in self.contract_gates() if gate not in self.gates), *self.gates]
