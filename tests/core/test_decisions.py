"""The decision and its sentences, against random results."""

import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import rankdata

from reportgen.core.gates import Gate
from reportgen.core.results import CandidateRecord, Hold, Measurement, Results, Section
from reportgen.core.verdicts import judge
from reportgen.report.decisions import decisions_of
from reportgen.report.numbers import shown_uncertainty
from reportgen.report.tables import SectionTables
from reportgen.suites import suite_named

METRICS = {metric.key: metric.about for metric in suite_named("images").metrics}
NAMES = ("ant", "bee", "cat", "dog", "eel")
LIMIT = 3


def results_of(tables, origins, gated=True, held=()):
    """`tables` holds (FID, recall) by section and candidate."""
    sections = [
        Section(
            name=name,
            suite="images",
            title=name,
            candidates=[CandidateRecord(name=c, origin=origins[c]) for c in table],
            gates=[Gate.parse(f"recall >= {LIMIT}/10")] * gated,
            rank_by="fid",
            holds=[Hold(candidate=c, check="unreadable", reason="its files are broken") for c in table if c in held],
            metrics=METRICS,
        )
        for name, table in tables.items()
    ]
    measurements = [
        Measurement(suite="images", section=name, candidate=c, metric=metric, value=value, n=100)
        for name, table in tables.items()
        for c, (fid, recall) in table.items()
        for metric, value in (("fid", fid), ("recall", recall / 10))
    ]
    results = Results(created="", plan={}, versions={}, seconds=0, sections=sections, measurements=measurements)
    results.verdicts = judge(results)
    return results


@st.composite
def cases(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, unique=True))
    values = st.tuples(st.integers(1, 5), st.integers(1, 9))
    tables = {section: {c: draw(values) for c in names} for section in ("one", "two", "six")[: draw(st.integers(1, 3))]}
    origins = {c: draw(st.sampled_from(["generated", "generated", "unstated", "real", "constructed"])) for c in names}
    return (
        tables,
        origins,
        draw(st.sampled_from([True, True, False])),
        draw(st.sets(st.sampled_from(names), max_size=1)),
    )


def by_hand(tables, origins, gated, held):
    """The contenders, those that qualify, and those of them with the best mean rank."""
    rivals = [c for c in origins if origins[c] in ("generated", "unstated")]
    rivals = rivals or [c for c in origins if origins[c] == "real"]
    passing = [c for c in rivals if c not in held and not (gated and any(t[c][1] < LIMIT for t in tables.values()))]
    ranks = sum(rankdata([table[c][0] for c in passing]) for table in tables.values())
    return rivals, passing, sorted(c for c, rank in zip(passing, ranks, strict=True) if rank == min(ranks))


@settings(max_examples=300)
@given(cases())
def test_the_decision_and_its_sentences_follow_from_the_numbers(case):
    tables, _, gated, held = case
    results = results_of(*case)
    rivals, passing, leaders = by_hand(*case)
    decision = decisions_of(results)[0]
    text = " ".join([decision.headline, *decision.reasons])
    assert results.exit_status == int(len(passing) < len(rivals) or (gated and not rivals))
    assert ("No candidate qualifies" in text) == (not passing and bool(rivals or gated))
    assert decision.choice == (leaders[0] if gated and len(leaders) == 1 else None)
    assert ("A tie" in text) == (gated and len(leaders) > 1)
    assert all((f"{c} is held at review" in text) == (c in held) for c in rivals)
    for name, place in re.findall(r"(\w+) ranks first by FID(?: in (\w+))?", text):
        table = tables[place or "one"]
        assert table[name][0] == min(fid for fid, _ in table.values())
    for group, name, place in re.findall(r"Among ([\w ]+), (\w+) has the best FID(?: in (\w+))?", text):
        table, pool = tables[place or "one"], rivals if group == "the models" else passing
        assert all(table[name][0] < table[other][0] for other in pool if other != name)
    for name, best, claims in re.findall(r"(\w+) is ahead of (\w+) on (.*?\))\.", text):
        for label, place in re.findall(r"(FID|Recall)(?: in (\w+))?", claims):
            (fid, recall), (own_fid, own_recall) = (tables[place or "one"][c] for c in (name, best))
            assert fid < own_fid if label == "FID" else recall > own_recall
    firsts = {frozenset(c for c in passing if t[c][0] == min(t[o][0] for o in passing)) for t in tables.values()}
    assert not passing or ("The datasets disagree" in text) == (len(firsts) > 1)
    for section in decision.sections:
        rows = SectionTables(results, section, decision.qualified).at_a_glance().splitlines()
        assert all(any(f"**{c}**" in row for c in passing) for row in rows if "rg-best" in row)


@settings(max_examples=100)
@given(cases(), st.randoms())
def test_the_order_of_sections_and_candidates_changes_nothing(case, random):
    def shuffled(mapping):
        return dict(random.sample(list(mapping.items()), len(mapping)))

    def told(results):
        return results.exit_status, sorted((d.headline, d.reasons) for d in decisions_of(results))

    tables, *rest = case
    tables = {name: dict(list(table.items())[random.randrange(len(table)) :]) for name, table in tables.items()}
    other = shuffled({name: shuffled(table) for name, table in tables.items()})
    assert told(results_of(other, *rest)) == told(results_of(tables, *rest))


def test_mean_rank_decides_where_datasets_disagree():
    tables = {"one": {"a": (1, 9), "b": (2, 9)}, "two": {"a": (9, 9), "b": (2, 9)}, "six": {"a": (3, 9), "b": (2, 9)}}
    (decision,) = decisions_of(results_of(tables, dict.fromkeys("ab", "generated")))
    assert (decision.choice, decision.mean_ranks) == ("b", {"b": Fraction(4, 3), "a": Fraction(5, 3)})
    assert "one favours a; six favours b; two favours b" in " ".join(decision.reasons)


def test_a_yardstick_alone_in_a_section_fails_no_run():
    results = results_of({"one": {"a": (1, 9), "r": (1, 1)}, "two": {"r": (1, 1)}}, {"a": "unstated", "r": "real"})
    assert (results.exit_status, [d.choice for d in decisions_of(results)]) == (0, ["a", None])


def test_density_is_best_at_one():
    merit = METRICS["density"].merit
    assert merit(1) > merit(1.87) > merit(3.65) and merit(1) > merit(0.5)


@pytest.mark.parametrize(("key", "shown"), [("recall", "0% to 100%"), ("fid", "0 to 7.4"), ("kid", "-5.6 to 7.4")])
def test_an_interval_stays_within_what_the_metric_can_be(key, shown):
    found = Measurement(suite="s", section="s", candidate="c", metric=key, value=0.9, n=9, standard_error=3.3164)
    assert shown_uncertainty(found, METRICS[key]) == shown
