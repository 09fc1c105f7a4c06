"""Python warnings, for callers who take a number from the results and never see the brief."""

import warnings

from reportgen.core.results import Section
from reportgen.core.text import one_line


class ReportgenWarning(UserWarning):
    """The numbers were measured, but should not be used without a look at the cause."""


def warn_of_section(section: Section, stacklevel: int) -> None:
    texts = [f"{hold.candidate} is held at review: {hold.reason}" for hold in section.holds]
    if section.problems:
        first = section.problems[0]
        example = f"{first.sample} in {first.owner}: {first.cause}"
        texts.append(f"samples could not be judged ({section.problem_count:,}), such as {example}")
    if section.error:
        texts.append(f"{section.title} failed: {section.error}")
    for text in texts:
        warnings.warn(one_line(text), ReportgenWarning, stacklevel=stacklevel)
