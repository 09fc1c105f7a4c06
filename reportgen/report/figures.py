"""Saving a suite's charts as light and dark SVG, and placing them and its pictures on a page."""

import functools
import io
import re
import warnings
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from markupsafe import Markup
from PIL import Image

from reportgen.core.files import write_text
from reportgen.core.store import SavedSection
from reportgen.report.markdown import markup
from reportgen.suites import suite_named

_EAGER_BYTES = 400_000
"""A page's further pictures load once they are scrolled to."""


@dataclass(frozen=True)
class DrawnChart:
    name: str
    alt: str
    caption: str
    svg: str


def draw_charts(saved: SavedSection) -> list[DrawnChart]:
    import matplotlib.style

    from reportgen.suites.drawing import STYLE
    from reportgen.suites.sweep_charts import sweep_charts

    charts, suite = [], suite_named(saved.section.suite)
    # "default" shuts out the user's matplotlibrc, so that the same results give the same bytes.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser sets the text, with its own fonts.
        own = iter(suite.draw(saved))
        # The card shows the first two.
        for chart in chain(islice(own, 1), sweep_charts(saved, suite.floor(saved)), own):
            svg = io.StringIO()
            chart.figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
            charts.append(DrawnChart(chart.name, chart.alt, chart.caption, svg.getvalue()))
    return charts


def _darkened(svg: str) -> str:
    from reportgen.suites.drawing import DARK_COLOURS

    return re.sub("(?<=: )#[0-9a-f]{6}", lambda colour: DARK_COLOURS.get(colour[0], colour[0]), svg)


class Figures:
    """The `figure`, `picture` and `image` functions of one section's template."""

    def __init__(self, saved: SavedSection, assets: Path, *, is_site: bool = False) -> None:
        self._is_site = is_site
        self._placed_bytes = 0
        self._placed: dict[str, Markup] = {}
        """By file, the attributes of its image."""
        self._saved = saved
        self._folder = assets / saved.section.name
        self._link = Markup(f"assets/{saved.section.name}")

    @functools.cached_property
    def charts(self) -> dict[str, DrawnChart]:
        return {} if self._saved.section.error else {chart.name: chart for chart in draw_charts(self._saved)}

    def figure(self, name: str) -> Markup:
        """A chart that `figures.py` drew, or nothing where it drew none of that name."""
        chart = self.charts.get(name)
        if chart is None:
            return Markup()
        write_text(self._folder / f"{name}.svg", chart.svg)
        write_text(self._folder / f"{name}-dark.svg", _darkened(chart.svg))
        pair = markup(
            "![{0}]({1}/{2}.svg#only-light)![{0}]({1}/{2}-dark.svg#only-dark)", chart.alt, self._link, Markup(name)
        )
        return self._framed(pair, chart.caption)

    def image(self, file_name: str, alt: Any) -> Markup:
        """A saved picture alone, as in a table cell. Nothing where it was not saved."""
        if not self._saved.has(file_name):
            return Markup()
        if file_name not in self._placed:
            self._placed[file_name] = self._place(file_name)
        return markup("![{}]({}/{}){}", alt, self._link, Markup(file_name), self._placed[file_name])

    def _place(self, file_name: str) -> Markup:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._placed_bytes += (self._folder / file_name).write_bytes(self._saved.path(file_name).read_bytes())
        if not self._is_site or self._placed_bytes <= _EAGER_BYTES:
            return Markup()
        with Image.open(self._folder / file_name) as picture:  # With its size known, the page keeps still as it loads.
            return markup('{{ loading="lazy" width="{}" height="{}" }}', *picture.size)

    def picture(self, file_name: str, alt: Any, caption: Any) -> Markup:
        """A saved picture with a caption. Nothing where it was not saved."""
        image = self.image(file_name, alt)
        return image and self._framed(image, caption)

    @staticmethod
    def _framed(image: Markup, caption: Any) -> Markup:
        # Spans, since md_in_html does not reach blocks that are indented inside tabs and admonitions.
        return markup('<span class="rg-figure">{}<span class="rg-caption">{}</span></span>', image, caption)
