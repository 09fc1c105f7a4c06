"""What the page shows of whether samples show the class that was asked for."""

from reportgen.core.results import Record


class ClassEvidence(Record):
    pass
