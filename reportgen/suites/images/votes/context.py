"""What `fooled` and `preferred` get: the votes on one candidate, whatever the number of its draws."""

from dataclasses import dataclass

from reportgen.suites.images.votes.estimates import Votes


@dataclass(frozen=True)
class Rated:
    votes: Votes
    own: int
    """Its index among the study's sets. Where real pictures were shown, they come last."""
    count: int
    """The number of those sets."""
