"""What the page shows of how well samples rebuild their reference pictures."""

from reportgen.core.results import Record


class PairEvidence(Record):
    pass
