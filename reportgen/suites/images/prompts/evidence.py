"""What the page shows of how well samples follow their prompts."""

from reportgen.core.results import Record


class PromptEvidence(Record):
    pass
