"""A paper's table: models in rows, and a column for each set of numbers that compare."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from reportgen.core.blocks import have_other_units
from reportgen.core.errors import InputError, suggest
from reportgen.core.results import About, Measurement, Results, Section
from reportgen.core.text import listed
from reportgen.inputs.sources import TORCHVISION
from reportgen.report.tables import SectionTables, dropped_remark
from reportgen.suites import suite_named, suite_names

Conditions = Callable[[Results, Section], dict[str, Any]]
"""What must be equal for the numbers of two sections to compare."""
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}
_MOST_DIGITS = 5


class Source(NamedTuple):
    report: str
    results: Results
    section: Section


@dataclass(eq=False)
class Dataset:
    """The sections, at most one from each report, that were measured under the same conditions."""

    name: str
    conditions: dict[str, Any]
    sources: list[Source] = field(default_factory=list)
    note: str = ""


class Model(NamedTuple):
    name: str
    source: str = ""
    """The paper that a quoted row comes from."""


class Cell(NamedTuple):
    value: float
    error: float | None
    n: int | None
    draws: int = 0
    is_rounded: bool = False
    """It comes from features in mixed precision."""


def _places(value: float, digits: int) -> int:
    """The decimals that show so many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


@dataclass(eq=False)
class Column:
    dataset: Dataset
    encoder: str
    key: str
    metric: About
    n: int | None
    """None where values from different numbers of samples compare."""
    substitute: bool = False
    kind: int = 0
    """Differs between means that are over other pictures or prompts. 0 for quoted results."""
    cells: dict[Model, Cell] = field(default_factory=dict)

    @property
    def scale(self) -> int:
        return 100 if self.metric.kind == "share" else 1

    @property
    def encoder_label(self) -> str:
        return self.encoder + " (substitute)" * self.substitute

    @cached_property
    def _format(self) -> str:
        """Enough decimals for two digits of each error and three of each value without one, within reason."""
        values = [abs(cell.value) * self.scale for cell in self.cells.values()]
        errors = [(cell.error or 0) * self.scale for cell in self.cells.values()]
        if self.metric.kind == "share":  # Only nothing is 0%, and only everything 100%.
            return f".{min(4, max(1, *(_places(part, 1) for part in (*values, *errors, *(100 - v for v in values)))))}f"
        largest = max(*values, *errors)
        if largest and not 1e-5 <= largest < 1e9:
            return ".2e"
        if self.metric.kind == "count" and not any(errors) and all(value == round(value) for value in values):
            return ".0f"
        needed = [0]
        for model, value, error in zip(self.cells, values, errors, strict=True):
            if model.source:  # As published.
                needed += (len(f"{part:.8f}".rstrip("0").partition(".")[2]) for part in (value, error))
            elif error or value > largest / 1000:
                needed.append(_places(error, 2) if error else _places(value, 3))
        most = _places(largest, _MOST_DIGITS)
        least = min(max(needed), most)
        # Where no error says that more digits are noise, they may tell the leaders apart.
        leaders = sorted({cell.value for cell in self.cells.values() if not cell.error}, key=self.metric.merit)[-3:]
        apart = (
            places for places in range(least, most + 1) if len({round(v, places) for v in leaders}) == len(leaders)
        )
        return f".{next(apart, least)}f"

    def written(self, value: float) -> str:
        return format(value * self.scale, "z" + self._format)


@dataclass
class PaperTable:
    models: list[Model]
    columns: list[Column]
    remarks: dict[str, str]
    """Of the candidates that are real or constructed, or were dropped early."""
    holds: dict[str, str]
    """Why a built-in check holds a candidate at review."""

    @property
    def _sources(self) -> list[str]:
        return list(dict.fromkeys(model.source for model in self.models if model.source))

    def standing(self, model: Model) -> str:
        """Why a row cannot be the best. Empty where it can."""
        if model.source:
            return f"quoted, source {self._sources.index(model.source) + 1}"
        return self.remarks.get(model.name) or "held at review" * (model.name in self.holds)

    def label(self, model: Model) -> str:
        return f"{model.name} ({standing})" if (standing := self.standing(model)) else model.name

    def heading(self, column: Column) -> list[str]:
        """The metric with its direction, and then what sets the column apart from others of that metric."""
        metric = column.metric
        direction = _ARROWS[metric.better] if metric.ideal is None else f"(best: {metric.ideal * column.scale:g})"
        alike = [
            c for c in self.columns if (c.dataset, c.encoder, c.key) == (column.dataset, column.encoder, column.key)
        ]
        lines = [" ".join(filter(None, (metric.label, "(%)" * (metric.kind == "share"), direction)))]
        is_quoted = all(model.source for model in column.cells)
        if column.n is not None and (is_quoted or any(other.n != column.n for other in alike)):
            lines.append(f"n = {column.n:,}")
        if (kinds := sorted({other.kind for other in alike if other.n == column.n and other.kind}))[1:] and column.kind:
            lines.append(f"on subset {kinds.index(column.kind) + 1}")
        if any(other.metric.version != metric.version for other in alike):
            lines.append(f"version {metric.version or 'unstated'}")
        return lines

    def best(self, column: Column) -> set[Model]:
        """Values that are written alike are tied. A model with no rival is not the best."""
        rivals = {model: cell for model, cell in column.cells.items() if not self.standing(model)}
        if column.substitute or not column.metric.better or len(rivals) < 2:
            return set()
        if column.n is None and column.metric.kind == "count" and len({cell.n for cell in rivals.values()}) > 1:
            return set()  # More samples give more to count.
        merits = {
            model: column.metric.merit(float(column.written(cell.value)) / column.scale)
            for model, cell in rivals.items()
        }
        highest = max(merits.values())
        return {model for model, merit in merits.items() if math.isclose(merit, highest)}

    def notes(self, columns: Sequence[Column], models: Sequence[Model]) -> Iterator[str]:
        """What a reader needs in order to read this part of the table."""
        for dataset in dict.fromkeys(column.dataset for column in columns):
            own = [column for column in columns if column.dataset is dataset]
            yield " ".join(filter(None, (f"{dataset.name}:", _basis(own, models), dataset.note)))
        cells = [(model, column.cells.get(model)) for column in columns for model in models]
        legend = {
            "Bold: the best in its column, among the rows without a remark.": any(map(self.best, columns)),
            "±: one standard error.": any(cell and cell.error is not None and not m.source for m, cell in cells),
            "–: not measured, or undefined.": not all(cell for _, cell in cells),
            "A substitute stands in for the default encoder; its values do not compare with published ones.": any(
                column.substitute for column in columns
            ),
        }
        if any(legend.values()):
            yield " ".join(text for text, applies in legend.items() if applies)
        for model in models:
            if self.standing(model) == "held at review":
                yield f"{model.name} is held at review: {self.holds[model.name]}."
        if sources := dict.fromkeys(model.source for model in models if model.source):
            yield "Quoted values, and any ±, are as published. They were not measured here; their protocol may differ."
            yield from (f"Source {self._sources.index(source) + 1}: {source}" for source in sources)


def _basis(columns: Sequence[Column], models: Sequence[Model]) -> str:
    """The encoders and sample sizes. Where sizes differ, each says whose it is."""
    sizes: dict[str, dict[str, list[str]]] = {}
    measured = [(c, m.name, c.cells[m]) for m in models for c in columns if m in c.cells and not m.source]
    for column, name, cell in measured:
        size = f"{cell.n:,}" + f" in each of {cell.draws} draws" * bool(cell.draws)
        sizes.setdefault(size, {}).setdefault(column.metric.label, []).append(name)
    everyone, metrics = {name for _, name, _ in measured}, {column.metric.label for column, *_ in measured}
    parts = []
    for size, by_metric in sizes.items():
        names = list(dict.fromkeys(name for names in by_metric.values() for name in names))
        whose = f" for {listed(names, most=6)}" * (set(names) != everyone)
        which = f" ({listed(list(by_metric))})" * (set(by_metric) != metrics and len(sizes) > 1)
        parts.append(f"n = {size}{whose}{which}")
    encoders = listed(list(dict.fromkeys(column.encoder for column, *_ in measured if column.encoder)))
    for encoder in dict.fromkeys(column.encoder for column, _, cell in measured if cell.is_rounded):
        names = list(dict.fromkeys(name for c, name, cell in measured if c.encoder == encoder and cell.is_rounded))
        parts.append(f"{encoder} in mixed precision" + f" for {listed(names, most=6)}" * (set(names) != everyone))
    return "; ".join([f"measured with {encoders}"] * bool(encoders) + parts or ["quoted values only"]) + "."


def reference_name(section: Section) -> str:
    """Empty where the section has no reference."""
    label = next((record.label for record in section.inputs if record.key == "reference"), "")
    return label.removeprefix(TORCHVISION) if label.startswith(TORCHVISION) else PurePosixPath(label).stem


def _dataset_name(section: Section) -> str:
    """The title that the plan gave, or else the reference's name."""
    is_default = section.suite in suite_names() and section.title == suite_named(section.suite).settings.default_title
    return (is_default and reference_name(section)) or section.title


def _datasets(reports: dict[str, Results], conditions: Conditions) -> list[Dataset]:
    datasets: list[Dataset] = []
    for report, results in reports.items():
        for section in (section for section in results.sections if not section.error):
            own = conditions(results, section)
            # Without a hash, nothing shows that two references were the same.
            if any(record.sha256 is None and not record.key.startswith("candidates.") for record in section.inputs):
                own = own | {"inputs that have no hash": report}
            same = [d for d in datasets if d.conditions == own and all(s.report != report for s in d.sources)]
            same.sort(key=lambda dataset: dataset.sources[0].section.name != section.name)
            if not same:
                datasets += (same := [Dataset(_dataset_name(section), own)])
            same[0].sources.append(Source(report, results, section))
    return datasets


def _tell_apart(datasets: Sequence[Dataset]) -> None:
    """Number the datasets that share a name, and say in what they differ."""
    for name, count in Counter(dataset.name for dataset in datasets).items():
        alike = [dataset for dataset in datasets if dataset.name == name] if count > 1 else []
        keys = dict.fromkeys(key for dataset in alike for key in dataset.conditions)
        differing = [key for key in keys if any(d.conditions.get(key) != alike[0].conditions.get(key) for d in alike)]
        for number, dataset in enumerate(alike, 1):
            dataset.name = f"{name} ({number})"
            dataset.note = f"Section {dataset.sources[0].section.name}."
            if differing:
                own = listed([f"{key}: {dataset.conditions.get(key, 'none')}" for key in differing], most=4)
                dataset.note = f"Set apart from the other columns of {name} by {own}."


def _size(found: Measurement) -> int:
    """Unreadable samples count, or one of them would cost a model its place in a column.

    Many pictures without a reconstruction do not, since the hard ones may be missing.
    """
    missing = found.left_out // max(len(found.draws), 1)
    return found.n if found.units and missing > found.n / 100 else found.n + missing


def _split_by_size(measurements: Sequence[Measurement]) -> set[str]:
    """The metrics that move with n, as those of a whole set do, and those that one model has at several n."""
    sizes = Counter(key[:3] for key in {(m.metric, m.encoder, m.candidate, _size(m)) for m in measurements})
    # Earlier reports mark a whole-set metric only by its encoder.
    whole = {m.metric for m in measurements if m.smaller_side is not None or m.encoder or m.units or not m.independent}
    return whole | {key[0] for key, count in sizes.items() if count > 1}


def _columns(dataset: Dataset, metrics: Sequence[str], candidates: Sequence[str]) -> list[Column]:
    keys = list(metrics) or [key for _, r, s in dataset.sources for key, _ in SectionTables(r, s).headlines]
    columns: dict[tuple[Any, ...], Column] = {}
    first_report: dict[tuple[Column, Model], str] = {}
    chosen = [
        (report, section.metrics[found.metric], found, found.value)
        for report, results, section in dataset.sources
        for found in results.select(section=section.name)
        if found.value is not None and found.metric in keys and (not candidates or found.candidate in candidates)
    ]
    by_size = _split_by_size([found for _, _, found, _ in chosen])
    kinds: list[Measurement] = []  # One for each set of pictures or prompts that means are over.
    for report, about, found, value in chosen:
        alike = (at for at, own in enumerate(kinds) if own.metric == found.metric and not have_other_units(own, found))
        if (kind := next(alike, len(kinds))) == len(kinds):
            kinds.append(found)
        encoder, n = found.encoder or "", _size(found) if found.metric in by_size else None
        column = columns.setdefault(
            (encoder, found.substitute, found.metric, about.version, n, kind),
            Column(dataset, encoder, found.metric, about, n, found.substitute, kind + 1),
        )
        model = Model(found.candidate)
        cell = Cell(value, found.standard_error, found.n, len(found.draws), bool(found.rounding))
        earlier, place = column.cells.setdefault(model, cell), first_report.setdefault((column, model), report)
        # Another order of the same samples moves the last digits.
        if earlier.n != cell.n or not math.isclose(earlier.value, cell.value, rel_tol=1e-6, abs_tol=1e-9):
            raise InputError(
                f"the {about.label} of '{model.name}' on {dataset.name} is {earlier.value:.7g} (n = {earlier.n:,}) "
                f"in {place} and {cell.value:.7g} (n = {cell.n:,}) in {report}; leave one report out, give the "
                "models different names, or measure both sets as draws of one candidate"
            )
    encoders = [column.encoder_label for column in columns.values()]
    return sorted(
        columns.values(), key=lambda c: (not c.encoder, encoders.index(c.encoder_label), keys.index(c.key), c.n or 0)
    )


def paper_table(
    reports: dict[str, Results],
    conditions: Conditions = lambda *_: {},
    metrics: Sequence[str] = (),
    candidates: Sequence[str] = (),
) -> PaperTable:
    """`reports` are keyed by what messages call them. Only several reports need `conditions`."""
    datasets = _datasets(reports, conditions)
    sections = [section for results in reports.values() for section in results.sections]
    records = [candidate for section in sections for candidate in section.candidates]
    names = dict.fromkeys(candidate.name for candidate in records)
    measured = dict.fromkeys(m.metric for r in reports.values() for m in r.measurements if m.value is not None)
    for kind, chosen, known in (("metric", metrics, measured), ("candidate", candidates, names)):
        if unknown := [word for word in chosen if word not in known]:
            raise InputError(f"no report has values for the {kind} '{unknown[0]}'; {suggest(unknown[0], known)}")
    columns = [column for dataset in datasets for column in _columns(dataset, metrics, candidates)]
    _tell_apart(list(dict.fromkeys(column.dataset for column in columns)))
    models = map(Model, dict.fromkeys(candidates or names))
    return PaperTable(
        [model for model in models if any(model in column.cells for column in columns)],
        columns,
        {candidate.name: candidate.origin for candidate in records if candidate.origin in ("real", "constructed")}
        | {candidate.name: dropped_remark(candidate) for candidate in records if candidate.dropped},
        {hold.candidate: hold.reason for section in sections for hold in section.holds},
    )
