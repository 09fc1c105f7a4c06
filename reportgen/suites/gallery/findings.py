"""What the gallery's page gathers from all galleries: faults, repeats and credits."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from reportgen.core.decisions import best_few, in_rank_order
from reportgen.core.gates import Gate
from reportgen.core.results import Verdict
from reportgen.core.store import SavedSection
from reportgen.suites.gallery.evidence import FAULTS, Card, Evidence, FaultyFile, GalleryEvidence

_CARDS_OF_A_GALLERY, _FAILURES_IN_VIEW = 8, 6


class CreditLine(NamedTuple):
    author: str
    licence: str
    taken_from: str
    changes: str


@dataclass(frozen=True)
class Fault:
    """The files of one gallery that share a fault."""

    key: str
    count: int
    phrase: str
    needs_gate: bool
    pictured: list[tuple[FaultyFile, Card]]
    named: list[FaultyFile]
    """Further ones."""

    @property
    def unnamed(self) -> int:
        return self.count - len(self.pictured) - len(self.named)


@dataclass(frozen=True)
class Failure:
    verdicts: list[Verdict]
    fault: Fault | None
    """None where no single file is to blame."""


def _fault(gallery: GalleryEvidence, key: str) -> Fault | None:
    if not (found := (gallery.faults or {}).get(key)):
        return None
    cards = {card.position: card for card in (*gallery.drawn, *gallery.flagged)}
    pictured = [(file, cards[file.position]) for file in found.files if file.position is not None]
    phrase = FAULTS[key].phrase + (" or unreadable" if key == "sources" and _fault(gallery, "unreadable") else "")
    return Fault(key, found.count, phrase, FAULTS[key].needs_gate, pictured, found.files[len(pictured) :])


def _fault_behind(verdict: Verdict, gate: Gate | None) -> str | None:
    """The key in `FAULTS` of the files that push a metric past its gate, or past a built-in check's limit."""
    metric, is_too_high = verdict.gate, True
    if gate:
        metric = gate.metric
        is_too_high = (verdict.value or 0) > gate.limit if gate.operator == "==" else "<" in gate.operator
    return next((key for key, kind in FAULTS.items() if metric in kind.metrics and kind.raises == is_too_high), None)


@dataclass(frozen=True)
class Findings:
    saved: SavedSection[Evidence]

    @cached_property
    def ranked(self) -> list[GalleryEvidence]:
        places = {name: place for place, name in enumerate(in_rank_order(self.saved.results, self.saved.section))}
        return sorted(self.saved.evidence.galleries, key=lambda gallery: places[gallery.candidate])

    @cached_property
    def first_draws(self) -> set[int]:
        """The numbers of the galleries that the explorer holds."""
        return set({g.candidate: g.number for g in reversed(self.saved.evidence.galleries)}.values())

    @cached_property
    def featured(self) -> list[GalleryEvidence]:
        """Those whose pictures the page shows, whether or not they fail."""
        names = best_few(self.saved.results, self.saved.section)
        return [gallery for gallery in self.ranked if gallery.candidate in names]

    @cached_property
    def failures(self) -> dict[int, list[Failure]]:
        """By the number of each gallery that misses a gate, best first. Gates that the same files miss go together."""
        section = self.saved.section
        missed: defaultdict[str, defaultdict[str | None, list[Verdict]]] = defaultdict(lambda: defaultdict(list))
        for verdict in self.saved.results.verdicts:
            if verdict.section == section.name and verdict.status in ("fail", "review"):
                gate = section.gate(verdict.gate)
                if (key := _fault_behind(verdict, gate)) or gate:
                    missed[verdict.candidate][key].append(verdict)
        failures = {}
        for gallery in self.ranked:
            own = [Failure(verdicts, _fault(gallery, key or "")) for key, verdicts in missed[gallery.candidate].items()]
            if gallery.title != gallery.candidate:  # Of several draws, one may be blameless.
                own = [failure for failure in own if failure.fault]
            if own and gallery.faults is not None:
                failures[gallery.number] = sorted(own, key=lambda failure: failure.fault is None)
        return failures

    @property
    def failing(self) -> list[GalleryEvidence]:
        return [gallery for gallery in self.ranked if gallery.number in self.failures]

    @property
    def failing_in_view(self) -> int:
        """How many of those stay unfolded."""
        totals = accumulate(len(self.failures[gallery.number]) for gallery in self.failing)
        return max(1, sum(total <= _FAILURES_IN_VIEW for total in totals))

    def other_faults(self, gallery: GalleryEvidence) -> list[Fault]:
        """Those that fail no gate."""
        told = {failure.fault.key for failure in self.failures.get(gallery.number, ()) if failure.fault}
        keys = (key for key, kind in FAULTS.items() if key not in told and not kind.needs_gate)
        return [fault for key in keys if (fault := _fault(gallery, key))]

    def drawn(self, gallery: GalleryEvidence) -> list[Card]:
        """Earlier results hold a larger draw, in the order of the files."""
        return gallery.drawn[:: math.ceil(len(gallery.drawn) / _CARDS_OF_A_GALLERY)]

    @property
    def with_repeats(self) -> list[GalleryEvidence]:
        return [gallery for gallery in self.saved.evidence.galleries if gallery.joins]

    @cached_property
    def cards(self) -> list[Card]:
        """Those of the files that the page shows."""
        cards: list[Card] = []
        featured = {gallery.number for gallery in self.featured}
        for gallery in self.ranked:
            faults = [failure.fault for failure in self.failures.get(gallery.number, ()) if failure.fault]
            shown = []
            if gallery.number in featured:
                joined = {side.file for join in gallery.joins for side in join.pair}
                shown = [*self.drawn(gallery), *(c for c in (*gallery.drawn, *gallery.flagged) if c.file in joined)]
                faults += self.other_faults(gallery)
            shown += [card for fault in faults for _, card in fault.pictured]
            cards += {id(card): card for card in shown}.values()
        return cards

    @property
    def uncredited(self) -> list[Card]:
        return [card for card in self.cards if not (card.author or card.licence)]

    @property
    def credits(self) -> dict[CreditLine, list[str]]:
        """The files on the page under each credit. Credits that name an author come first."""
        names = defaultdict(list)
        for card in sorted(self.cards, key=lambda card: not card.author):
            if card.author or card.licence:
                taken_from = "; ".join(filter(None, (card.source, card.collection)))
                names[CreditLine(card.author, card.licence, taken_from, card.transformations)].append(card.file)
        return {credit: list(dict.fromkeys(files)) for credit, files in names.items()}
