"""The tables that every suite gets: values at a glance, values by question, and gates."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from markupsafe import Markup

from reportgen.core.applicable import applicable
from reportgen.core.decisions import Decision, best_few, in_rank_order, ranked
from reportgen.core.names import short_names, shorten_in
from reportgen.core.results import QUESTIONS, About, CandidateRecord, Comparison, Measurement, Results, Section, Verdict
from reportgen.core.text import listed
from reportgen.report.markdown import escape, join, markup, table
from reportgen.report.numbers import gate_name, gate_value, number, shown_uncertainty, shown_value

_SIGNS = {"pass": "✓", "fail": "✗", "review": "!", "inconclusive": "≈", "unmeasured": "?"}
_ARROWS = {"higher": "\u00a0↑", "lower": "\u00a0↓", None: ""}
_LONG = 12
"""Rows. The style sheet lets a longer table scroll."""

Column = tuple[str, str | None]
"""A metric key and its encoder."""
SamplesLink = Callable[[Section, Verdict], Markup]


def badge(status: str) -> Markup:
    return markup('<span class="rg-status rg-{}">{} {}</span>', status, _SIGNS[status], status)


def _headed(metric: About) -> str:
    return metric.label + (_ARROWS[metric.better] if metric.ideal is None else f"\u00a0(best:\u00a0{metric.ideal:g})")


def dropped_remark(candidate: CandidateRecord) -> str:
    return f"dropped at n = {candidate.dropped_at:,}" if candidate.dropped_at else ""


@dataclass(frozen=True)
class SectionTables:
    results: Results
    section: Section
    qualified: Sequence[str] = ()
    """The candidates among whom the best value is marked."""
    decision: Decision | None = None
    """With one, rows are ranked and its leaders are marked. Without, nothing gives the outcome away."""

    @cached_property
    def order(self) -> list[str]:
        """The candidates' names, best first."""
        return in_rank_order(self.results, self.section)

    @cached_property
    def featured(self) -> list[str]:
        return best_few(self.results, self.section)

    @cached_property
    def _candidates(self) -> dict[str, CandidateRecord]:
        return {candidate.name: candidate for candidate in self.section.candidates}

    @cached_property
    def _short_names(self) -> dict[str, str]:
        return short_names(self._candidates)

    def short(self, name: str) -> str:
        return self._short_names.get(name, name)

    def shorten(self, text: str) -> str:
        return shorten_in(text, self._short_names)

    def few(self, names: Sequence[str]) -> str:
        return listed([*map(self.short, names)], most=_LONG)

    @property
    def shortened(self) -> list[str]:
        return [name for name in self._rows if self.short(name) != name]

    @property
    def is_long(self) -> bool:
        return len(self._candidates) > _LONG

    @property
    def holds(self) -> list[Verdict]:
        verdicts = (v for v in self.results.verdicts if v.section == self.section.name)
        return [verdict for verdict in verdicts if not self.section.gate(verdict.gate)]

    @property
    def ranking(self) -> str:
        """How the rows are ordered."""
        if not (self.decision and self.order[1:]):
            return ""
        first = ", those that qualify first" * bool(self.decision.qualified and self.decision.misses)
        last = ", with yardsticks and controls last" * (
            not {*self.order} <= {*self.decision.contenders, *self.section.dropped}
        )
        origin = f" The origin of all is {self._shared_origin}." * bool(self._shared_origin)
        return f"Ranked by {self.section.metrics[self.section.rank_by].label}{first}{last}.{origin}"

    def cell(self, name: str) -> Markup:
        """What heads a candidate's row."""
        candidate, text = self._candidates[name], markup("**{}**", self.short(name))
        if self.short(name) != name:
            text = markup('<span title="{}">{}</span>', name, text)
        origin = "" if self._shared_origin else candidate.origin.replace("unstated", "origin unstated")
        if name in self._marks:
            return markup(
                '{} <small class="rg-winner">{}</small>', text, ", ".join(filter(None, (self._marks[name], origin)))
            )
        remark = dropped_remark(candidate) or origin
        return markup("{} <small>{}</small>", text, remark) if remark else text

    @cached_property
    def _shared_origin(self) -> str:
        """That of all the candidates, where the table's note gives it once: in a long table, or if it is unstated."""
        origins = {candidate.origin for candidate in self.section.candidates}
        is_dull = self.is_long or (origins == {"unstated"} and len(self._candidates) > 1)
        return origins.pop() if is_dull and len(origins) == 1 else ""

    @cached_property
    def _marks(self) -> dict[str, str]:
        decision = self.decision
        if not (decision and decision.qualified) or (decision.outcome == "ungated" and not decision.mean_ranks):
            return {}
        if decision.outcome == "ungated":
            return dict.fromkeys(decision.leaders, "ranks first") if decision.contenders[1:] else {}
        word = "recommended" if decision.choice else "tied for first"
        return dict.fromkeys(decision.leaders, word + " once signed" * (decision.outcome == "pending"))

    @property
    def _rows(self) -> list[str]:
        return self.order if self.decision else list(self._candidates)

    @cached_property
    def columns(self) -> list[Column]:
        """What was measured, in the order of the suite's catalog."""
        measured = dict.fromkeys((m.metric, m.encoder) for m in applicable(self.results, self.section))
        return [column for key in self.section.metrics for column in measured if column[0] == key]

    @property
    def metrics(self) -> dict[str, About]:
        return {key: self.section.metrics[key] for key, _ in self.columns}

    @property
    def basis(self) -> str:
        """The encoder and sample sizes behind the headline values."""
        headlines, dropped = self.headlines, set(self.section.dropped)
        found = [
            m
            for m in self.results.select(section=self.section.name)
            if (m.metric, m.encoder) in headlines and m.value is not None and m.candidate not in dropped
        ]
        sizes = sorted({m.n for m in found})
        encoders = ", ".join(dict.fromkeys(m.encoder for m in found if m.encoder))
        extent = " to ".join(dict.fromkeys(number(size) for size in sizes[:1] + sizes[-1:]))
        extent += ", and fewer for those that were dropped early" * bool(self.section.dropped)
        return (f"Measured with {encoders}; n = {extent}." if encoders else f"n = {extent}.") if found else ""

    @property
    def headlines(self) -> list[Column]:
        first: dict[str, str | None] = {}
        for key, encoder in self.columns:
            if self.section.metrics[key].headline or key == self.section.rank_by:
                first.setdefault(key, encoder)
        return list(first.items()) if any(self.section.metrics[key].headline for key in first) else self.columns[:5]

    def _find(self, name: str, column: Column) -> Measurement | None:
        return next(self.results.select(name, *column, self.section.name), None)

    @cached_property
    def _starred(self) -> set[tuple[str, Column]]:
        starred = set()
        for key, encoder in self.columns:
            metric = self.section.metrics[key]
            order = ranked(self.results, self.section, key, self.qualified, encoder) if metric.better else []
            merits = [metric.merit(found.value or 0) for found in order]
            if len(set(merits)) > 1:
                starred |= {(found.candidate, (key, encoder)) for found in order[: merits.count(merits[0])]}
        return starred

    def _value(self, found: Measurement, column: Column) -> Markup:
        text = shown_value(found, self.section.metrics[found.metric])
        is_best = (found.candidate, column) in self._starred
        return markup('<strong class="rg-best">{}</strong>', text) if is_best else escape(text)

    def _header(self, column: Column, with_encoder: bool) -> Markup:
        metric = self.section.metrics[column[0]]
        label = _headed(metric)
        return markup("{} <small>{}</small>", label, column[1]) if with_encoder and column[1] else escape(label)

    def at_a_glance(self, encoder: str | None = None) -> Markup:
        """The headline metrics, each value over a bar: as the first encoder has them, or as the one named."""
        headlines = (
            [(key, encoder) for key, _ in self.headlines if (key, encoder) in self.columns]
            if encoder
            else self.headlines
        )
        values = {column: [self._find(name, column) for name in self._rows] for column in headlines}
        sizes = {column: max((abs(m.value or 0) for m in own if m), default=0) for column, own in values.items()}

        def cell(found: Measurement | None, column: Column) -> Markup:
            if found is None or found.value is None:
                return escape("undefined" if found else "")
            is_share = self.section.metrics[column[0]].kind == "share"
            if not is_share and len(self._candidates) == 1:  # With nothing beside it, its bar would always be full.
                return self._value(found, column)
            largest = 1 if is_share else sizes[column]
            length = round(100 * max(found.value, 0) / largest) if largest else 0
            return markup(
                '{}<span class="rg-bar rg-{}" style="--length:{}%"></span>',
                self._value(found, column),
                self.section.metrics[column[0]].better or "higher",
                length,
            )

        rows = (
            [self.cell(name), *(cell(values[column][row], column) for column in headlines)]
            for row, name in enumerate(self._rows)
        )
        return table(["Candidate", *(self._header(column, with_encoder=False) for column in headlines)], rows)

    def by_question(self) -> Iterator[tuple[str, Markup]]:
        """Every value, with its interval and n, filed under the question that it answers."""

        def cell(name: str, column: Column) -> Markup:
            found = self._find(name, column)
            if found is None:
                return Markup()
            metric = self.section.metrics[column[0]]
            size = f"n = {number(found.n)}" + (f" × {len(found.draws)} draws" if found.draws else "")
            small = filter(None, (shown_uncertainty(found, metric), size if found.value is not None else ""))
            return join([self._value(found, column), *(markup("<small>{}</small>", text) for text in small)], " ")

        for question in QUESTIONS:
            if columns := [column for column in self.columns if self.section.metrics[column[0]].question == question]:
                rows = ([self.cell(name), *(cell(name, column) for column in columns)] for name in self._rows)
                yield (
                    question,
                    table(["Candidate", *(self._header(column, with_encoder=True) for column in columns)], rows),
                )

    def of_one(self, name: str) -> Markup:
        """One candidate's values, a row for each, in Markdown that needs no styles."""
        rows = []
        for key, encoder in self.columns:
            metric, found = self.section.metrics[key], self._find(name, (key, encoder))
            if found and found.value is not None:
                values = [shown_value(found, metric), shown_uncertainty(found, metric), number(found.n)]
                rows.append([_headed(metric), "a check" if metric.check else metric.question, encoder, *values])
        return table(["Metric", "Question", "Encoder", "Value", "95% interval or spread", "n"], rows, text_columns=3)

    @property
    def gate_names(self) -> list[str]:
        verdicts = {v.gate: v for v in self.results.verdicts if v.section == self.section.name}
        return [gate_name(self.results, verdicts[str(gate)]) for gate in self.section.gates]

    def comparisons(self) -> Iterator[tuple[Comparison, str | None]]:
        """Each comparison under the first encoder, with the better candidate where one can be named."""
        places = {name: place for place, name in enumerate(self._rows)}
        for pair in sorted(self.section.comparisons, key=lambda pair: places[pair.first] + places[pair.second]):
            if pair.encoder == self.section.comparisons[0].encoder:
                order = ranked(self.results, self.section, pair.metric, (pair.first, pair.second), pair.encoder)
                yield pair, None if pair.too_close or not order else order[0].candidate

    def descriptions(self) -> Iterator[tuple[str, CandidateRecord]]:
        """Each with whom it is about. The candidates of a sweep share one."""
        described = (candidate for candidate in self.section.candidates if candidate.description)
        for _, alike in groupby(described, lambda c: (c.description, c.origin, c.series) if c.params else c.name):
            first, *others = alike
            yield " to ".join(self.short(candidate.name) for candidate in (first, *others[-1:])), first

    def undefined(self) -> dict[tuple[str, str], list[str]]:
        """The candidates that lack a value, by metric label and reason."""
        names: dict[tuple[str, str], dict[str, None]] = {}
        for found in applicable(self.results, self.section):
            if found.value is None:
                cause = self.section.metrics[found.metric].label, found.reason or ""
                names.setdefault(cause, {})[found.candidate] = None
        return {cause: list(own) for cause, own in names.items()}

    def gates(self, link: SamplesLink | None = None) -> Markup:
        """Candidates against gates: the threshold in the header, the value in the cell."""
        verdicts = {(v.candidate, v.gate): v for v in self.results.verdicts if v.section == self.section.name}

        def cell(name: str, gate: str) -> Markup:
            verdict = verdicts[name, gate]
            value = gate_value(self.results, verdict)
            samples = link(self.section, verdict) if link and verdict.status != "pass" else ""
            return markup("{} <small>{}</small>", badge(verdict.status), join(filter(None, (value, samples)), " "))

        headers = ["Candidate", *(re.sub("(?<=[≤≥=]) ", "\u00a0", name) for name in self.gate_names)]
        rows = ([self.cell(name), *(cell(name, str(gate)) for gate in self.section.gates)] for name in self._rows)
        return table(headers, rows, text_columns=len(headers))
