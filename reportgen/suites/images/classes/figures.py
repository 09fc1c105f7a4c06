"""The charts of whether samples show the class that was asked for."""

from collections.abc import Iterator

from reportgen.core.store import SavedSection
from reportgen.suites.drawing import Chart
from reportgen.suites.images.evidence import Evidence


def draw(saved: SavedSection[Evidence]) -> Iterator[Chart]:
    yield from ()
