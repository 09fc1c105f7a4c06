"""The first screen of a decision: whom it is about, and one sentence that needs no training to read."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from reportgen.core.decisions import in_rank_order
from reportgen.core.differences import Standing, standing
from reportgen.core.names import short_names, shorten_in
from reportgen.core.results import Measurement, Results, Section, Verdict
from reportgen.core.text import listed
from reportgen.report.decisions import WordedDecision, describe_miss, section_label
from reportgen.report.markdown import join, markup
from reportgen.report.numbers import asked_for, percent, shown_apart, value_against
from reportgen.report.phrases import PHRASES, alone, compared, speaks_alone

_MOST_DRAWBACKS = 2
_LEAST_DIFFERENCE = 0.01


def _spaced(text: str) -> Markup:
    """Escaped, with the spaces at its ends kept."""
    return join(text.split(" "), " ")


def _telling_metrics(section: Section) -> list[str]:
    """Those that have everyday words come first."""
    keys = [key for suite, key in PHRASES if suite == section.suite]
    keys += [section.rank_by, *(pair.metric for pair in section.comparisons[:1])]
    keys += [gate.metric for gate in section.gates] + [key for key, m in section.metrics.items() if m.headline]
    if section.suite == "synthesis" and section.rank_by != "loss":  # It favours the method that descended it.
        keys = [key for key in keys if key != "loss"]
    return [key for key in dict.fromkeys(keys) if key in section.metrics and section.metrics[key].better]


@dataclass(frozen=True)
class Summary:
    decision: WordedDecision

    @property
    def _results(self) -> Results:
        return self.decision.results

    @cached_property
    def _short_names(self) -> dict[str, str]:
        return short_names(c.name for section in self.decision.sections for c in section.candidates)

    def shorten(self, text: str) -> str:
        return shorten_in(text, self._short_names)

    @cached_property
    def _order(self) -> list[str]:
        """The contenders, best first. Without any, whatever was measured."""
        decision = self.decision
        names = [name for section in decision.sections for name in in_rank_order(self._results, section)]
        pool, qualified = set(decision.contenders or names), set(decision.qualified)
        ranks = decision.mean_ranks
        return sorted(
            (name for name in dict.fromkeys(names) if name in pool),
            key=lambda name: (name not in qualified, name not in ranks, ranks.get(name, 0)),
        )

    @cached_property
    def section(self) -> Section:
        """The one whose samples are shown: the first that holds the most of the leading two."""
        leading = set(self._order[:2])
        return max(self.decision.sections, key=lambda s: (not s.error, sum(c.name in leading for c in s.candidates)))

    @cached_property
    def shown(self) -> list[tuple[str, str]]:
        """Name and role of the leader and of the runner-up. A lone candidate stands beside a real set."""
        records = {candidate.name: candidate for candidate in self.section.candidates}
        others = [name for name, c in records.items() if c.dropped] + [
            n for n, c in records.items() if c.origin == "real"
        ]
        names = [name for name in dict.fromkeys([*self._order, *others]) if name in records][:2]
        return [] if self.section.error else [(name, self.role(name)) for name in names]

    def role(self, name: str) -> str:
        decision = self.decision
        if name not in decision.contenders:
            record = next(c for section in decision.sections for c in section.candidates if c.name == name)
            return "dropped early" if record.dropped else record.origin
        if any(self._is_hold(verdict) for verdict in decision.misses.get(name, ())):
            return "held at review"
        if name not in decision.qualified:
            return "does not qualify"
        if name not in decision.leaders:
            return (
                "runner-up"
                if name in self._order[:2]
                else "qualifies"
                if decision.outcome != "ungated"
                else "ranks lower"
            )
        if decision.leaders[1:]:
            return "tied" if decision.mean_ranks else "not ranked"
        return "recommended" if decision.outcome == "recommended" else "ranks first" if self._order[1:] else "measured"

    def _is_hold(self, verdict: Verdict) -> bool:
        return not self._results.section(verdict.section or "").gate(verdict.gate)

    def _find(self, section: Section, name: str, key: str, encoder: str | None = None) -> Measurement | None:
        found = next(self._results.select(name, key, encoder, section.name), None)
        return found if found and found.value is not None else None

    def _place(self, section: Section) -> str:
        return f" in {section_label(self._results, section)}" if self.decision.sections[1:] else ""

    @cached_property
    def sentence(self) -> str:
        return self.shorten(self._sentence())

    @property
    def marked(self) -> Markup:
        """The sentence, with the first mention of each of its two names in bold."""
        done, rest = Markup(), self.sentence
        patterns = [rf"(?<!\S){re.escape(self._short_names[name])}(?=[\s,.;:])" for name in self._order[:2]]
        for match in sorted(filter(None, (re.search(p, rest) for p in patterns)), key=lambda match: -match.start()):
            if match.end() <= len(rest):
                rest, done = (
                    rest[: match.start()],
                    markup("<b>{}</b>{}{}", match[0], _spaced(rest[match.end() :]), done),
                )
        return _spaced(rest) + done

    def _sentence(self) -> str:
        decision = self.decision
        if failed := [section_label(self._results, section) for section in decision.sections if section.error]:
            return f"{listed(failed)} stopped with an error, so nothing can be recommended."
        if rejected := [check.gate for check in decision.open_checks if check.status == "fail"]:
            return f"A person rejected the check “{rejected[0]}”, so nothing is recommended."
        if not self._order:
            return "Nothing was measured."
        first, *others = self._order
        if decision.contenders and not decision.qualified:
            is_best = bool(others and decision.mean_ranks.get(first) != decision.mean_ranks.get(others[0]))
            return f"{first}{', the best ranked,' * is_best} {self._obstacle(first)}."
        if not (others and decision.contenders):
            return f"{first} {self._described(first)}."
        return self._contrast(first, others[0])

    def _obstacle(self, name: str) -> str:
        """Why it does not qualify: a gate that it fails, and a check that holds it."""
        misses = self.decision.misses.get(name)
        if not misses:
            return f"was not measured in {section_label(self._results, self.decision.absent[name][0])}"
        failed = [verdict for verdict in misses if verdict.status == "fail"]
        gravest = [*failed[:1], *[verdict for verdict in misses if self._is_hold(verdict)][:1]] or misses[:1]
        return ", and ".join(self._miss(name, verdict) for verdict in gravest)

    def _miss(self, name: str, verdict: Verdict) -> str:
        section = self._results.section(verdict.section or "")
        place, gate = self._place(section), section.gate(verdict.gate)
        if gate is None:
            return f"is held for a closer look{place}: {verdict.reason}"
        found = self._find(section, name, gate.metric, gate.encoder)
        if verdict.status != "fail" or gate.is_relative or not found:
            return f"does not pass{place} {describe_miss(self._results, verdict)}"
        metric = section.metrics[gate.metric]
        # Rounded in the usual way, a near miss would seem to meet the threshold.
        value = value_against(found, metric, gate).partition(" (")[0]
        return f"{alone(found, metric, value)}{place}, where the gate asks for {asked_for(gate, metric)}"

    def _described(self, name: str) -> str:
        section = self.section
        found = [own for key in _telling_metrics(section) if (own := self._find(section, name, key))]
        told = [own for own in found if speaks_alone(own)][:2] or found[:1]
        clauses = [alone(own, section.metrics[own.metric]) + _yardstick(section, own) for own in told]
        return listed(clauses) + self._place(section) if clauses else "has no value to sum it up"

    def _differences(self, first: str, second: str) -> list[tuple[Standing, Section, Measurement, Measurement]]:
        found = []
        for section in self.decision.sections:
            for key in _telling_metrics(section):
                own = self._find(section, first, key)
                if own and (other := self._find(section, second, key, own.encoder)):
                    is_disputed = key == "fid" and self.decision.dissent(section, own, (first, second))
                    found.append(("close" if is_disputed else standing(section, own, other), section, own, other))
        return found

    def _contrast(self, first: str, second: str) -> str:
        decision = self.decision
        if any(map(self._is_hold, decision.misses.get(second, ()))):  # A held candidate's scores prove nothing.
            return f"{first} {self._described(first)}; {second} is held for a closer look."
        differences = self._differences(first, second)
        gains, losses = (
            [
                compared(own, other, section.metrics[own.metric]) + self._place(section)
                for result, section, own, other in differences
                if result == wanted and _matters(section, own, other)
            ]
            for wanted in ("better", "worse")
        )
        drawbacks = listed(losses[:_MOST_DRAWBACKS])
        if len(losses) > _MOST_DRAWBACKS:
            drawbacks += ", among other drawbacks"
        balance = ", but ".join(filter(None, (*gains[:1], drawbacks)))
        turn = "" if not balance else f"; it {balance}" if gains else f", but it {balance}"
        if second not in decision.qualified:
            return f"Unlike {second}, {first} passes every gate{turn}."
        overall = [each for each in differences if each[2].metric == each[1].rank_by]
        is_close = overall and all(result == "close" or self._too_close(s, first, second) for result, s, *_ in overall)
        if second in decision.leaders and decision.mean_ranks:
            rest = f"; {first} {balance}" if balance else ": no difference is clearly more than chance"
            return f"{first} and {second} rank equally{rest}."
        if is_close:
            rest = f"; it {balance}" if balance else ", and may be chance"
            return f"{first} ranks first, but its overall lead over {second} is too close to call{rest}."
        if gains:
            lead = f"{first} ranks above {second}: it" if decision.mean_ranks else f"Beside {second}, {first}"
            return f"{lead} {balance}."
        if not overall:
            return f"{first} and {second} have no values by which to rank them{f'; {first} {balance}' * bool(balance)}."
        _, section, own, other = max(overall, key=lambda each: _leads(*each[1:]))
        metric = section.metrics[own.metric]
        values = " against ".join(shown_apart(own, other, metric))
        lead = f"{first} is ahead of {second} on {metric.label}{self._place(section)} ({values})"
        return f"{lead}, though nothing shows that this is more than chance{f'; it {balance}' * bool(balance)}."

    @staticmethod
    def _too_close(section: Section, *names: str) -> bool:
        pairs = (pair for pair in section.comparisons if {pair.first, pair.second} == {*names})
        return next((pair.too_close for pair in pairs), False)


def _yardstick(section: Section, own: Measurement) -> str:
    """The probe that sees the class errs too, so its share says little without that of real pictures."""
    real = (section.details.get("conditioning") or {}).get("real") if own.metric == "class_accuracy" else None
    return f" (real pictures: {percent(real['scores'][own.metric])})" if real else ""


def _matters(section: Section, own: Measurement, other: Measurement) -> bool:
    """A difference can be more than chance, and still too slight to give as a reason."""
    return own.metric == section.rank_by or not math.isclose(
        own.value or 0, other.value or 0, rel_tol=_LEAST_DIFFERENCE
    )


def _leads(section: Section, own: Measurement, other: Measurement) -> bool:
    merit = section.metrics[own.metric].merit
    return merit(own.value or 0) > merit(other.value or 0)
