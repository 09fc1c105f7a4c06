"""What the gallery's page and handout gather from all galleries: repeats and credits."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.core.store import SavedSection
from reportgen.suites.gallery.evidence import Card, Evidence, GalleryEvidence


class CreditLine(NamedTuple):
    author: str
    licence: str
    taken_from: str
    changes: str


@dataclass(frozen=True)
class Findings:
    saved: SavedSection[Evidence]

    @property
    def with_repeats(self) -> list[GalleryEvidence]:
        return [gallery for gallery in self.saved.evidence.galleries if gallery.joins]

    @property
    def cards(self) -> list[Card]:
        galleries = self.saved.evidence.galleries
        return [card for g in galleries for card in g.drawn] + [card for g in galleries for card in g.flagged]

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

    @property
    def handout_credits(self) -> list[str]:
        cards = (card for gallery in self.saved.evidence.galleries for card in gallery.on_handout)
        parts = ((card.author, card.licence, card.collection) for card in cards if card.author or card.licence)
        return list(dict.fromkeys(", ".join(filter(None, credit)) for credit in parts))
