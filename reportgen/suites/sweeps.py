"""Turning a candidate that stands for many, by a pattern or by lists in its generator, into those candidates."""

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reportgen.core.models import plain_key
from reportgen.core.params import Value, as_value, name_of, value_order
from reportgen.inputs.file_lists import printable
from reportgen.inputs.patterns import Pattern, fields_in, filled
from reportgen.inputs.sources import Source

MOST_CANDIDATES = 500
"""Of one sweep. More is most likely a field that matches single pictures."""
LISTABLE = ("scheduler", "steps", "guidance_scale", "lora_scale")
DRAW = "draw"
"""The field whose matches are draws of one candidate."""

Keys = dict[str, Any]


@dataclass(frozen=True)
class Sweep:
    written: Keys
    fields: frozenset[str]
    words: Sequence[str]
    """What may tell it from another sweep over the same fields."""
    points: Sequence[tuple[dict[str, Value], Keys]]
    """Each candidate's parameters, and the keys that are its own."""

    @property
    def fixed(self) -> Keys:
        """The parameters given by hand."""
        return dict(self.written.get("params", {}))

    def candidates(self, series: str) -> list[Keys]:
        name = str(self.written.get("name", ""))
        is_template = bool(self.fields & {*fields_in(name)})
        series = self.written.get("series") or (series if is_template or not name else name)
        return [
            self.written
            | own
            | {"params": self.fixed | params, "series": series}
            | {"name": filled(name, params) if is_template else name and name_of(self.fixed | params, name)}
            for params, own in self.points
        ]


def _keys_of(written: Any) -> Keys:
    given = written.items() if isinstance(written, Mapping) else ()
    return {plain_key(key): value for key, value in given if value is not None}


def _check_size(count: int, subject: str) -> None:
    if count > MOST_CANDIDATES:
        raise ValueError(f"{subject} {count:,} candidates, and a sweep takes at most {MOST_CANDIDATES}")


def _matched(pattern: Pattern) -> list[tuple[dict[str, Value], Keys]]:
    draws: defaultdict[tuple[Value, ...], list[dict[str, str]]] = defaultdict(list)
    fields = [field for field in pattern.fields if field != DRAW]
    for texts in sorted(pattern.matches(), key=lambda texts: value_order(as_value(texts.get(DRAW, "")))):
        draws[tuple(as_value(printable(texts[field])) for field in fields)].append(texts)
    _check_size(len(draws), f"the sweep '{pattern.written}' matches")
    points = []
    for values, matches in draws.items():
        params, paths = dict(zip(fields, values, strict=True)), [pattern.path(texts) for texts in matches]
        if len({texts.get(DRAW) for texts in matches}) < len(matches):
            raise ValueError(f"'{paths[0]}' and '{paths[1]}' both have {name_of(params)}; rename or move one")
        points.append((params, {"path": paths}))
    return points


def _pattern_sweep(keys: Keys, context: Mapping[str, Any]) -> Sweep:
    written, base = keys.pop("sweep"), context.get("base") or Path.cwd()
    if not isinstance(written, str | os.PathLike):
        raise ValueError("'sweep' takes one path with fields, in quotes, such as 'ckpt/step-{step}.npz'")
    if other := next((key for key in ("path", "generator") if key in keys), None):
        raise ValueError(f"give 'sweep' or '{other}', not both")
    pattern = Pattern(os.fspath(written), base)
    label = Source.of(written, base, must_exist=False).label
    # A plan is frozen before its checkpoints exist, and the lock holds only the pattern.
    points = [({}, {"path": written})] if context.get("freezing") else _matched(pattern)
    return Sweep(keys | {"matched_by": label}, frozenset(pattern.fields), label.split("/"), points)


def _generator_sweep(keys: Keys) -> Sweep | None:
    generator = _keys_of(keys.get("generator"))
    lists = {
        key: [as_value(value.strip().lower() if isinstance(value, str) else value) for value in values]
        for key, values in generator.items()
        if key in LISTABLE and isinstance(values, list | tuple | range)
    }
    if not lists:
        return None
    for key, values in lists.items():
        if "python" in generator:
            raise ValueError(f"a 'python' generator is not given '{key}', so a list would repeat one candidate")
        if not values or any(values.count(value) > 1 for value in values[:MOST_CANDIDATES]):
            raise ValueError(f"the generator's '{key}' must list one or more values, each once")
    _check_size(math.prod(map(len, lists.values())), "the generator's lists make")
    chosen = (dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values()))
    model = Path(str(generator.get("model") or generator.get("folder"))).name
    others = [f"{key}={generator[key]}" for key in (*LISTABLE, "count") if key in generator and key not in lists]
    return Sweep(keys, frozenset(lists), [model, *others], [(own, {"generator": generator | own}) for own in chosen])


def sweep_in(written: Any, context: Mapping[str, Any]) -> Sweep | None:
    """None for a candidate that stands for itself."""
    keys = _keys_of(written)
    sweep = _pattern_sweep(keys, context) if "sweep" in keys else _generator_sweep(keys)
    if sweep and not isinstance(keys.get("params", {}), Mapping):
        raise ValueError("'params' takes keys and values, such as {model: small}")
    if sweep and (twice := sorted(sweep.fields & {*sweep.fixed})):
        raise ValueError(f"'{twice[0]}' is swept, so 'params' cannot give it too")
    return sweep


def series_of(sweep: Sweep, sweeps: Sequence[Sweep]) -> str:
    """What tells a sweep from those whose candidates would have the same names: `ema` in `ema/step-{step}.npz`."""
    alike = [other for other in sweeps if (other.fields, other.fixed) == (sweep.fields, sweep.fixed)]
    if len(alike) == 1:
        return ""
    own = (word for word in sweep.words if not all(word in other.words for other in alike))
    blank = dict.fromkeys(sweep.fields, "")
    words = [filled(word, blank).removesuffix(Path(word).suffix * bool(fields_in(word))).strip("._- ") for word in own]
    return printable(", ".join(filter(None, words)))
