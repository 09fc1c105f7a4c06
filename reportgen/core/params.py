"""The parameters that set a sweep's candidates apart: reading them, naming by them and sorting by them."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

Value = int | float | str

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class Swept(Protocol):
    @property
    def params(self) -> Mapping[str, Value]: ...

    @property
    def series(self) -> str: ...


C = TypeVar("C", bound=Swept)


def as_value(value: Any) -> Any:
    """File names and a plan's scalars are text, and a training loop's step is often a tensor."""
    if isinstance(value, str) and re.fullmatch(NUMBER, value) and math.isfinite(float(value)):
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    return value.item() if hasattr(value, "item") else value


def name_of(params: Mapping[str, Any], series: str = "") -> str:
    """Such as `ema, step=1000`."""
    return ", ".join([*[series] * bool(series), *(f"{key}={value}" for key, value in params.items())])


def value_order(value: Value) -> tuple[bool, Any]:
    """Numbers come before text, in which `2k` comes before `10k`."""
    if not isinstance(value, str):
        return False, value
    return True, [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", value))]


def sorted_by_value(candidates: Sequence[C]) -> list[C]:
    """Those of one series with the same parameters sort among their own places. Any other keeps its place."""
    places: dict[tuple[str, frozenset[str]], list[int]] = {}
    for place, candidate in enumerate(candidates):
        places.setdefault((candidate.series, frozenset(candidate.params)), []).append(place)
    ordered = list(candidates)
    for own in places.values():
        keys = list(candidates[own[0]].params)
        values = {place: [value_order(candidates[place].params[key]) for key in keys] for place in own}
        for place, earlier in zip(own, sorted(own, key=values.__getitem__), strict=True):
            ordered[place] = candidates[earlier]
    return ordered
