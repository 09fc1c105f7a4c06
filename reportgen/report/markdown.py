"""Markdown in which users' text stays text. Plain strings are escaped; Markup is trusted."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup

# Backslashes and html.escape both leave live links and attribute lists. Numeric entities hold everywhere.
_ACTIVE = re.compile(
    r"""[&<>"\\`*\[\]{}|\#~^$]      # always active
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore inside a word is not emphasis
    | [:@](?=\S) | (?<=www)\.       # bare links, addresses and emoji
    | (?<=[+=])[+=]                 # keys and highlights
    | ^[-+=!?:/](?!\d) | ^\d+[.)](?=\s|$)   # what starts a list, rule or admonition
    """,
    re.VERBOSE | re.IGNORECASE,
)
_INVISIBLE = re.compile(r"[\x00-\x20\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def escape(value: Any) -> Markup:
    """One line of inert text. Jinja passes everything that a template prints through here."""
    if isinstance(value, Markup):
        return value
    text = "" if value is None else _INVISIBLE.sub(" ", str(value)).strip()
    return Markup(_ACTIVE.sub(lambda match: f"{match[0][:-1]}&#{ord(match[0][-1])};", text))


def markup(pattern: str, *values: Any) -> Markup:
    """Trusted Markdown with each `{}` filled by an escaped value."""
    return Markup(pattern.format(*map(escape, values)))


def join(values: Iterable[Any], separator: str = "") -> Markup:
    return Markup(separator.join(map(escape, values)))


def stripped(text: str, kept: str = "") -> str:
    """Without whatever could be markup where nothing can be escaped."""
    return " ".join(re.sub(rf"[^{kept}\w\s.,:;()/+%=-]", " ", text).split()) or "Report"


def as_title(text: str) -> str:
    """For the places that Material prints raw: the site's name, page titles and navigation."""
    without_tags = re.sub(r"<(?![\s\d=])([^<>]*)>?", r" \1 ", text)
    return html.escape(stripped(without_tags.replace("'", "’"), kept="?!’×–—≤≥<>&"))


def table(headers: Sequence[Any], rows: Iterable[Sequence[Any]], text_columns: int = 1) -> Markup:
    """A table whose columns after the first `text_columns` are numbers, aligned right."""
    rule = [Markup(":--" if column < text_columns else "--:") for column in range(len(headers))]
    return Markup("\n".join(f"| {join(row, ' | ')} |" for row in (headers, rule, *rows)))


def formula(latex: str) -> Markup:
    """Native MathML, which needs no script."""
    from latex2mathml.converter import convert

    # Results may come from a stranger, and the converter passes markup and links through.
    if re.search(r"[<>&\"]|\\(href|style|class)", latex):
        return escape(latex)
    # Parts that a \quad sets apart may go onto lines of their own.
    parts = "".join(convert(part, display="block") for part in re.split(r"\\q?quad\b", latex))
    return Markup(f'<div class="rg-formula" tabindex="0">{parts}</div>')
