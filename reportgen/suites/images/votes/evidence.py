"""What the page shows of people's judgments."""

from reportgen.core.results import Record


class VoteEvidence(Record):
    pass
