"""What the coverage page concludes: the rows of its tables, and the candidate that best shows each pitfall."""

from dataclasses import dataclass
from functools import cached_property

from reportgen.core.decisions import in_rank_order
from reportgen.core.store import SavedSection
from reportgen.suites.checks import TRAINING_COPIES
from reportgen.suites.coverage.evidence import CandidateEvidence, Evidence, Tally

_INSIDE_THE_RING = 0.75
"""A mean centre distance below this part of the radius is too small for real points."""
_UNCROWDED = 1000
"""In a larger set, even real points fall within the tolerance of each other."""
_CHANGED_OUTCOMES_LISTED, _REPLICATED_LISTED = 4, 6
_MOST_REJECTED, _MOST_REPEATED = 0.1, 1 / 3
"""Past these shares the page points a candidate out, whatever the gates are."""


@dataclass(frozen=True)
class Findings:
    saved: SavedSection[Evidence]

    @property
    def sets(self) -> list[CandidateEvidence]:
        """The candidates that have points."""
        return [candidate for candidate in self.saved.evidence.candidates if candidate.whole.n]

    @cached_property
    def ranked(self) -> list[CandidateEvidence]:
        """The same, best first."""
        by_name = {candidate.name: candidate for candidate in self.sets}
        return [by_name[name] for name in in_rank_order(self.saved.results, self.saved.section) if name in by_name]

    @property
    def missing_modes(self) -> list[CandidateEvidence]:
        """Like the next three, the worst first."""
        return sorted(filter(self.misses_modes, self.ranked), key=lambda c: c.whole.modes)

    @property
    def straying(self) -> list[CandidateEvidence]:
        found = (c for c in self.ranked if c.whole.share(c.whole.n - c.whole.accepted) > _MOST_REJECTED)
        return sorted(found, key=lambda c: c.whole.share(c.whole.accepted))

    @property
    def repeating(self) -> list[CandidateEvidence]:
        found = (c for c in self.ranked if c.whole.share(c.whole.n - c.whole.distinct) > _MOST_REPEATED)
        return sorted(
            (c for c in found if not self.saved.value(c.name, "failed")), key=lambda c: c.whole.share(c.whole.distinct)
        )

    @property
    def copying(self) -> list[CandidateEvidence]:
        """Those that are held for exact or near copies of training points."""
        held = {hold.candidate for hold in self.saved.section.holds if hold.check == TRAINING_COPIES}
        found = (c for c in self.ranked if c.name in held)
        return sorted(found, key=lambda c: (-c.whole.share(c.whole.copies or 0), -c.whole.share(c.whole.flagged[0])))

    @property
    def too_central(self) -> CandidateEvidence | None:
        """The candidate with the lowest centre distance, if that is well below the radius."""
        closest, least = None, _INSIDE_THE_RING * self.saved.evidence.radius
        for candidate in self.sets:
            distance = self.saved.value(candidate.name, "center_distance")
            if distance is not None and distance < least:
                closest, least = candidate, distance
        return closest

    def misses_modes(self, candidate: CandidateEvidence) -> bool:
        return candidate.whole.modes < self.saved.evidence.modes

    @property
    def jittered(self) -> CandidateEvidence | None:
        """The first candidate that loses over half of its distinct points at the tolerance."""
        for candidate in self.sets:
            whole, separated = candidate.whole, self.saved.value(candidate.name, "separated")
            if separated and whole.n <= _UNCROWDED and whole.distinct > 2 * whole.n * separated:
                return candidate
        return None

    @property
    def threshold_sensitive(self) -> CandidateEvidence | None:
        """A candidate whose flags differ between the first two thresholds. Real points show it best: they copy none."""
        if not self.saved.evidence.compares_thresholds:
            return None
        real = {record.name for record in self.saved.section.candidates if record.origin == "real"}
        changed = [candidate for candidate in self.sets if candidate.whole.flag_changes[1]]
        return min(changed, key=lambda candidate: candidate.name not in real, default=None)

    @property
    def by_count(self) -> dict[int | None, list[tuple[CandidateEvidence, Tally]]]:
        """The tallies of the first so many points, after those of all points under None."""
        tabs: dict[int | None, list[tuple[CandidateEvidence, Tally]]] = {None: [(c, c.whole) for c in self.ranked]}
        for index, count in enumerate(self.saved.evidence.prefixes):
            tabs[count] = [(candidate, candidate.prefixes[index]) for candidate in self.ranked]
        return tabs

    @property
    def shortened(self) -> list[CandidateEvidence]:
        """The candidates that have more points than the longest prefix takes."""
        return [c for c in self.sets if c.prefixes and c.prefixes[0].n < c.whole.n]

    @property
    def changed_outcomes(self) -> list[CandidateEvidence]:
        """The candidates that meet the contract either as a whole or on the longest prefix, but not both."""
        changed = [c for c in self.shortened if bool(c.whole.misses) != bool(c.prefixes[0].misses)]
        return changed[:_CHANGED_OUTCOMES_LISTED]

    @property
    def replicated(self) -> list[CandidateEvidence]:
        """The candidates whose draws give an interval. Draws that are empty or share points give none."""
        accepted = ((candidate, self.saved.find(candidate.name, "accepted")) for candidate in self.sets)
        return [candidate for candidate, found in accepted if found and found.standard_error is not None]

    @property
    def replicated_listed(self) -> list[CandidateEvidence]:
        return self.replicated[:_REPLICATED_LISTED]
