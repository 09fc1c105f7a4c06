"""Collecting the exercises that the templates offer, and dealing them to the sections so that none comes twice."""

import random
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from reportgen.core.gates import Gate
from reportgen.core.results import Measurement
from reportgen.report.handout_sheet import Sheet
from reportgen.report.templating import Templates

_IN_A_SECTION, _GENERAL_TURN = 4, 3


@dataclass(frozen=True)
class Exercise:
    question: Markup
    answer: Markup
    topic: str
    """A handout has one exercise of a topic. Exercises that would answer each other share one."""
    first: bool
    """Set before the others of its section."""
    blanks: frozenset[str]
    """The rows of the table that it asks for."""


def offered(templates: Templates, name: str, **context: Any) -> list[Exercise]:
    """Those of one template, in a seeded order."""
    found: list[Exercise] = []

    def exercise(
        topic: str = "", *, first: bool = False, blanks: Iterable[str] = (), caller: Callable[[bool], Markup]
    ) -> Markup:
        question, answer = (Markup(caller(is_answer).strip()) for is_answer in (False, True))
        found.append(
            Exercise(question, answer, topic or re.sub(r"Set [A-Z]|\d+", "", question), first, frozenset(blanks))
        )
        return Markup()

    if templates.exists(name):
        templates.render(name, exercise=exercise, **context)
    context["rng"].shuffle(found)
    return sorted(found, key=lambda exercise: not exercise.first)


class Offer(NamedTuple):
    """What a section could ask."""

    own: list[Exercise]
    general: list[Exercise]
    """Those that fit any suite."""


def dealt(offers: Mapping[str, Offer]) -> dict[str, list[Exercise]]:
    """One at a time round the sections, so that the last of several of a suite also gets its share."""
    hands: dict[str, list[Exercise]] = {name: [] for name in offers}
    topics: set[str] = set()

    def left(name: str, turn: int) -> list[Exercise]:
        own, general = offers[name]
        return [
            found for found in (general + own if turn == _GENERAL_TURN else own + general) if found.topic not in topics
        ]

    for turn in range(_IN_A_SECTION):
        # After the first turn, the sections with the least choice go first.
        for name in sorted(offers, key=lambda name: turn and len(left(name, turn))):
            for exercise in left(name, turn)[:1]:
                hands[name].append(exercise)
                topics.add(exercise.topic)
    return hands


@dataclass(frozen=True)
class Variant:
    """What `templates/exercises/any.md.j2` asks about. Each is None where the table gives no occasion for it."""

    gate: Gate | None
    share: Measurement | None
    """A share of independent samples."""
    rivals: tuple[str, str] | None
    """Two metrics that favour different sets."""


def _new_gates(sheet: Sheet, key: str) -> Iterable[Gate]:
    """Thresholds that lie clear of every printed value, with sets on both sides."""
    metric, values = sheet.metrics[key], sorted({cell.value for cell in sheet.cells[key].values()})
    for low, high in pairwise(values):
        limit, margin = float(f"{(low + high) / 2:.2g}"), (high - low) / 10
        if low + margin < limit < high - margin:
            yield Gate(metric=key, operator=">=" if metric.better == "higher" else "<=", threshold=f"{limit:g}")


def variant_of(sheet: Sheet, blanks: set[str], rng: random.Random) -> Variant:
    keys = [key for key, metric in sheet.metrics.items() if metric.better and key not in blanks]
    ungated = [key for key in keys if sheet.metrics[key].ideal is None and all(g.metric != key for g in sheet.gates)]
    gates = [gate for key in ungated for gate in _new_gates(sheet, key)]
    shares = [
        found
        for key in keys
        for found in (cell.found for cell in sheet.cells[key].values())
        if found.independent and not found.draws and 0 < (found.count or 0) < (found.total or 0)
    ]
    rivals = [pair for pair in combinations(keys, 2) if not {*sheet.best(pair[0])} & {*sheet.best(pair[1])}]
    return Variant(
        rng.choice(gates) if gates else None,
        rng.choice(shares) if shares else None,
        rng.choice(rivals) if rivals else None,
    )
