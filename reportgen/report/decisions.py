"""A decision in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.core.decisions import Decision, contenders, decide_all, ranked, ranks_in
from reportgen.core.differences import standing
from reportgen.core.results import Measurement, Results, Section, Verdict
from reportgen.core.sizes import sizes_mislead
from reportgen.core.text import listed
from reportgen.core.verdicts import TRIPPED
from reportgen.report.numbers import gate_name, gate_value, number, shortfall, shown_apart, shown_value

_NAMED_AT_MOST = 4
_MANY = 3
_EVERY_GATE = {1: "the gate", 2: "both gates"}


def _few(names: Sequence[str]) -> str:
    return listed(names, most=_NAMED_AT_MOST)


def section_label(results: Results, section: Section) -> str:
    """Its title, or its name where another section has the same title."""
    return section.title if sum(other.title == section.title for other in results.sections) == 1 else section.name


def describe_miss(results: Results, verdict: Verdict, *, alone: bool = False) -> str:
    """The gate that a verdict is about, with the value that missed it or the reason. For a hold, its cause.

    It follows "does not pass", unless it is to stand `alone`.
    """
    assert verdict.section
    if not results.section(verdict.section).gate(verdict.gate):
        return verdict.reason or verdict.gate
    shown = gate_name(results, verdict)
    if verdict.status == "unmeasured":
        return f"{shown}, which is unmeasured: {verdict.reason}"
    is_plain_miss = verdict.status == "fail" or verdict.reason == TRIPPED
    miss = (alone and shortfall(results, verdict)) or f"{shown}, at {gate_value(results, verdict)}"
    return miss + ("" if is_plain_miss else f": {verdict.reason}")


@dataclass(frozen=True)
class WordedDecision(Decision):
    results: Results

    @property
    def title(self) -> str:
        return listed([section_label(self.results, section) for section in self.sections])

    @property
    def headline(self) -> str:
        leaders = listed(self.leaders, "or", _NAMED_AT_MOST)
        level = "A tie" if self.mean_ranks else "No ranking"
        return {
            "recommended": f"Recommended: {leaders}",
            "tied": f"{level}: choose {leaders}",
            "pending": f"Recommended once the human checks are signed: {leaders}"
            if self.choice
            else f"{level}, once the human checks are signed: choose {leaders}",
            "none": "No candidate qualifies",
            "ungated": "No gates were declared, so nothing is recommended",
            "yardsticks": "Only real yardsticks were measured here, so nothing is recommended",
        }[self.outcome]

    @cached_property
    def reasons(self) -> list[str]:
        if failed := [f"{self._label(section)} failed: {section.error}" for section in self.sections if section.error]:
            return sorted(failed)
        if not self.contenders:
            return ["Every set here is constructed to show a fault."] * (not self.sections[0].genuine)
        rejections = [
            f"The check “{check.gate}” fails: {check.reason}" for check in self.open_checks if check.status == "fail"
        ]
        if not self.qualified:
            ranking = self._ranking() if len(self.contenders) > 1 else ()
            return [*rejections, *self._holds(), *self._misses(), *ranking, *self._dropped()]
        choice = [*self._passing(), *self._ranking(), *self.optimism(), *self._dropped()]
        return [*choice, *self._holds(), *self._misses(), *self._trade_offs()]

    def _label(self, section: Section) -> str:
        return section_label(self.results, section)

    def _place(self, section: Section) -> str:
        return f" in {self._label(section)}" if len(self.sections) > 1 else ""

    def _passing(self) -> Iterator[str]:
        if gates := sum(len(section.gates) for section in self.sections):
            verb = "passes" if len(self.leaders) == 1 else "pass"
            yield f"{_few(self.leaders)} {verb} {_EVERY_GATE.get(gates, f'all {gates} gates')}."

    def optimism(self) -> Iterator[str]:
        if len(self.swept) >= _MANY and len(self.leaders) == 1 and self.leaders[0] in self.swept:
            yield (
                f"{self.leaders[0]} was chosen from {len(self.swept)} on these very samples, so its scores are "
                "optimistic. Confirm them on a fresh draw of it alone."
            )

    def _dropped(self) -> Iterator[str]:
        for section in self.sections:
            if names := section.dropped:
                yield f"Dropped early{self._place(section)}, having clearly lost: {_few(names)}."

    def _holds(self) -> Iterator[str]:
        by_check = defaultdict(list)
        for section in sorted(self.sections, key=lambda section: section.name):
            rivals = set(contenders(self.results, section))
            for hold in sorted(section.holds, key=lambda hold: hold.candidate):
                if hold.candidate in rivals:
                    text = f"{hold.candidate} is held at review{self._place(section)}: {hold.reason}."
                    by_check[hold.check].append(text)
        for _, texts in sorted(by_check.items()):
            yield from texts[:_NAMED_AT_MOST]
            if more := len(texts[_NAMED_AT_MOST:]):
                yield f"The same check holds {more} more."

    def _misses(self) -> Iterator[str]:
        texts = []
        for name in self.contenders:
            places = ((self.results.section(v.section or ""), v) for v in self.misses.get(name, ()))
            gates = [
                (f"(in {self._label(section)}) " if len(self.sections) > 1 else "") + describe_miss(self.results, v)
                for section, v in places
                if section.gate(v.gate)
            ]
            gates += [f"the gates of {self._label(section)}: not measured" for section in self.absent.get(name, ())]
            if gates:
                texts.append(f"{name} does not pass {'; '.join(gates)}.")
        yield from texts if len(texts) <= _NAMED_AT_MOST else [f"{len(texts)} candidates do not pass every gate."]

    def _ranking(self) -> Iterator[str]:
        pool = self.qualified or self.contenders
        if not self.ranked_in and len(pool) > 1:
            yield "They cannot be ranked, since no section has values for them side by side."
        firsts = {}
        for section in self.ranked_in:
            ranks = ranks_in(self.results, section, pool)
            firsts[self._label(section)] = [name for name in ranks if ranks[name] == min(ranks.values())]
            yield from self._ranking_in(section, pool, firsts[self._label(section)])
        if len({tuple(names) for names in firsts.values()}) > 1:
            leads = "; ".join(f"{label} favours {_few(names)}" for label, names in firsts.items())
            means = [f"{name} {number(float(rank), 3)}" for name, rank in self.mean_ranks.items()]
            yield f"The datasets disagree: {leads}. Their mean ranks: {_few(means)}."
        if self.ranked_in and len(pool) > 1:
            for label in sorted(self._label(section) for section in self.sections if section not in self.ranked_in):
                yield f"{label} does not have values for all of them, and plays no part in the ranking."

    def _ranking_in(self, section: Section, pool: Sequence[str], firsts: Sequence[str]) -> Iterator[str]:
        metric = section.metrics[section.rank_by]
        label = metric.label + self._place(section)

        def order_of(names: Sequence[str]) -> list[Measurement]:
            return ranked(self.results, section, section.rank_by, names)

        # The runner-up may be one that does not pass, as long as none such comes first.
        order = order_of(contenders(self.results, section))
        merits = [metric.merit(found.value or 0) for found in order]
        if [found.candidate for found in order[: merits.count(merits[0])]] != firsts:
            order = order_of(pool)
        first = order[0]
        if len(order) == 1:
            yield f"{label} of {first.candidate}: {shown_value(first, metric)}."
            return
        everyone = order_of([candidate.name for candidate in section.candidates])
        is_best = metric.merit(everyone[0].value or 0) == metric.merit(first.value or 0)
        among = "those that qualify" if len(order) < len(merits) else "the models"
        if len(firsts) > 1:
            tie = f"{_few(firsts)} tie on {label}, at {shown_value(first, metric)}."
            yield tie if is_best else f"Among {among}, {tie}"
            return
        second = order[1]
        values = f"{' against '.join(shown_apart(first, second, metric))} for {second.candidate}"
        if dissent := self.dissent(section, first, [found.candidate for found in order]):
            yield f"There is no clear lead: {first.candidate} has the better {label}, {values}, but {dissent}"
            return
        if is_best:
            yield f"{first.candidate} ranks first by {label}: {values}."
        else:
            yield f"Among {among}, {first.candidate} has the best {label}: {values}."
        for comparison in section.comparisons:
            is_pair = {comparison.first, comparison.second} == {first.candidate, second.candidate}
            if is_pair and comparison.encoder == first.encoder and comparison.too_close:
                by = section.metrics[comparison.metric].label
                yield f"The two are too close to call: the 95% interval of their difference in {by} includes zero."

    def dissent(self, section: Section, first: Measurement, names: Sequence[str]) -> str | None:
        """Where FID's leader is another once the bias with n is taken out."""
        if section.rank_by != "fid" or "fid_excess" not in section.metrics:
            return None
        metric, order = section.metrics["fid_excess"], ranked(self.results, section, "fid_excess", names, first.encoder)
        own = next((found for found in order if found.candidate == first.candidate), None)
        if own is None or own.value == order[0].value:
            return None
        values = " against ".join(shown_apart(order[0], own, metric))
        rival = next(self.results.select(order[0].candidate, "fid", first.encoder, section.name))
        cause = (
            f"FID favours the larger set, and they have {first.n:,} and {rival.n:,} samples."
            if sizes_mislead(first, rival)
            else f"At {first.n:,} samples FID can flatter a model with too little variety; more samples would decide."
        )
        return f"{order[0].candidate} has the better {metric.label}, {values}. {cause}"

    def _trade_offs(self) -> Iterator[str]:
        """Where another candidate beats the leader, since one number never tells the whole story."""
        if len(self.leaders) != 1:
            return
        best, leads = self.leaders[0], defaultdict(list)
        clear: set[str] = set()
        labels = defaultdict(list)
        for section in sorted(self.sections, key=lambda section: section.name):
            rivals = contenders(self.results, section)
            for key, metric in section.metrics.items():
                is_told = metric.better and (metric.headline or key == section.rank_by)
                order = ranked(self.results, section, key, rivals) if is_told else []
                own = next((found for found in order if found.candidate == best), None)
                if own and metric.merit(order[0].value or 0) > metric.merit(own.value or 0):
                    values = " against ".join(shown_apart(order[0], own, metric))
                    rival, label = order[0].candidate, metric.label + self._place(section)
                    if (result := standing(section, order[0], own)) == "close":
                        values += ", which may be chance"
                    else:
                        clear.add(rival)
                    if result == "unknown":
                        values += ", at unequal sizes" if sizes_mislead(order[0], own) else ", not tested for chance"
                    leads[rival].append(f"{label} ({values})")
                    labels[rival].append(label)
        # Among many candidates, chance alone gives each metric another leader.
        lucky = [name for name in leads if name not in clear] if len(leads) - len(clear) >= _MANY else []
        for name in sorted(leads.keys() - lucky):
            yield f"{name} is ahead of {best} on {' and '.join(leads[name])}."
        if lucky:
            metrics = listed([label for name in lucky for label in labels[name]])
            yield f"{len(lucky)} others are ahead of {best} on {metrics}, each by what may be chance."


def decisions_of(results: Results) -> list[WordedDecision]:
    return [WordedDecision(**vars(decision), results=results) for decision in decide_all(results)]
