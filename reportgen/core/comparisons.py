"""Whether candidates can be told from the leader, by the metric that ranks them."""

from collections.abc import Iterator

from reportgen.core.blocks import paired_interval
from reportgen.core.decisions import contenders, decide_all, ranked
from reportgen.core.intervals import difference_interval, interval_of, level_among
from reportgen.core.results import Comparison, Measurement, Results


def compare(first: Measurement, second: Measurement, level: float = 0.95) -> Comparison | None:
    """Means over the same units are paired. Others are taken to be independent, which is cautious."""
    ours, theirs = interval_of(first, level), interval_of(second, level)
    if ours is None or theirs is None or first.value is None or second.value is None:
        return None
    low, high = paired_interval(first, second, level) or difference_interval(first.value, ours, second.value, theirs)
    if first.clusters:  # One's win is the other's loss, so their errors add up.
        low, high = ours[0] - theirs[1], ours[1] - theirs[0]
    return Comparison(
        first=first.candidate,
        second=second.candidate,
        metric=first.metric,
        encoder=first.encoder,
        difference=first.value - second.value,
        low=low,
        high=high,
    )


def _with_leader(order: list[Measurement], leader: Measurement, dropped: int) -> Iterator[Comparison]:
    level = level_among(len(order) + dropped)
    yield from filter(None, (compare(leader, other, level) for other in order if other is not leader))


def compare_with_leaders(results: Results) -> None:
    """Fill each section's comparisons. The verdicts must be there already."""
    for decision in decide_all(results):
        for section in decision.sections:
            order = ranked(results, section, section.rank_by, section.genuine)
            pool = decision.qualified or contenders(results, section)
            leader = next((found for found in order if found.candidate in pool), None)
            section.comparisons = list(_with_leader(order, leader, len(section.dropped))) if leader else []
