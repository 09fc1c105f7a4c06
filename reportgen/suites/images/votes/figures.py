"""The charts of people's judgments."""

from collections.abc import Iterator

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import Chart
from reportgen.suites.images.evidence import Evidence


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    yield from ()
