"""One section as students see it: a few sets under letters, and one table that holds every value they need."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_uppercase

from reportgen.core.decisions import in_rank_order
from reportgen.core.gates import Gate
from reportgen.core.results import About, Measurement
from reportgen.core.store import SavedSection
from reportgen.report.numbers import shown_gate, shown_value, value_against

MOST_SETS = 6
_MOST_ROWS = 8
_LONGEST_VALUE = 10


@dataclass(frozen=True)
class Cell:
    found: Measurement
    text: str

    @property
    def value(self) -> float:
        """As printed, so that the key works with what the student has."""
        if " of " in self.text:
            return self.found.value or 0
        return float(self.text.replace(",", "").removesuffix("%")) / (100 if self.text.endswith("%") else 1)


def _cell(found: Measurement, metric: About, gates: Iterable[Gate]) -> Cell:
    """With enough digits to tell on which side of each gate it lies."""
    texts = [shown_value(found, metric), *(value_against(found, metric, gate).partition(" (")[0] for gate in gates)]
    text = max(texts, key=len)
    return Cell(found, f"{found.count:,} of {found.total:,}" if len(text) > _LONGEST_VALUE and found.total else text)


def _chosen_sets(saved: SavedSection, rng: random.Random) -> list[str]:
    """The leader and a seeded draw of the others, in an order that tells nothing."""
    section = saved.section
    leader, *others = (name for name in in_rank_order(saved.results, section) if name not in section.dropped)
    names = [leader, *rng.sample(others, min(len(others), MOST_SETS - 1))]
    rng.shuffle(names)
    return names


class Sheet:
    def __init__(self, saved: SavedSection, rng: random.Random) -> None:
        section = self.section = saved.section
        self.names = _chosen_sets(saved, rng)
        self.letters = dict(zip(self.names, ascii_uppercase, strict=False))
        measured = {
            key: found
            for key in section.metrics
            if (found := [m for name in self.names if (m := saved.find(name, key)) and m.value is not None])
        }
        # A student has neither the baseline nor the intervals, nor another encoder's values.
        gates = [
            gate.model_copy(update={"level": None, "review": False, "encoder": None})
            for gate in section.gates
            if gate.metric in measured
            and not gate.is_relative
            and gate.encoder in (None, measured[gate.metric][0].encoder)
        ]
        headlines = [key for key in measured if section.metrics[key].headline] or list(measured)
        wanted = dict.fromkeys([section.rank_by, *(gate.metric for gate in gates), *headlines])
        shown = [key for key in wanted if key in measured][:_MOST_ROWS]
        self.metrics = {key: metric for key, metric in section.metrics.items() if key in shown}
        self.gates = list({str(gate): gate for gate in gates if gate.metric in shown}.values())
        self.cells = {
            key: {m.candidate: _cell(m, metric, (g for g in self.gates if g.metric == key)) for m in measured[key]}
            for key, metric in self.metrics.items()
        }
        self.rank_by = next((key for key in shown if section.metrics[key].better), None)
        self.blanks: set[str] = set()
        """The rows that an exercise asks the student to fill in."""

    def alias(self, name: str) -> str:
        return f"Set {self.letters[name]}" if name in self.letters else "a set that is not shown"

    def aliases(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.alias, names)) or "none"

    def having(self, *keys: str) -> list[str]:
        """The sets that have a value in each of these rows."""
        return [name for name in self.names if all(name in self.cells.get(key, ()) for key in keys)]

    def text(self, name: str, key: str) -> str:
        return self.cells[key][name].text if name in self.cells[key] else "–"

    def value(self, name: str, key: str) -> float:
        return self.cells[key][name].value

    def best(self, key: str, among: Iterable[str] | None = None) -> list[str]:
        """Several, where their printed values are equal."""
        pool = [name for name in (self.names if among is None else among) if name in self.cells[key]]
        merits = {name: self.metrics[key].merit(self.value(name, key)) for name in pool}
        return [name for name in pool if merits[name] == max(merits.values())]

    def passes(self, name: str, gate: Gate) -> bool:
        cell = self.cells[gate.metric].get(name)
        return cell is not None and gate.admits(cell.found.exact or 0)

    def worded(self, gate: Gate) -> str:
        return shown_gate(gate, self.metrics[gate.metric])

    def misses(self, name: str) -> list[Gate]:
        return [gate for gate in self.gates if not self.passes(name, gate)]

    @property
    def qualified(self) -> list[str]:
        return [name for name in self.names if not self.misses(name)]

    @property
    def sizes(self) -> list[int]:
        """The least and the greatest number of samples of a set, or the one that they share."""
        sizes = [
            max((row[name].found.n for row in self.cells.values() if name in row), default=0) for name in self.names
        ]
        return sorted({min(sizes), max(sizes)})
