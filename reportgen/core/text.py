"""Users' text in a sentence, on a terminal or in a figure."""

import re
from collections.abc import Sequence


def one_line(text: str) -> str:
    """With spaces in place of line breaks, escape codes and whatever else does not print."""
    return "".join(character if character.isprintable() else " " for character in text)


def plain_lines(text: str) -> str:
    return "\n".join(map(one_line, text.split("\n")))


def for_terminal(message: str) -> str:
    """A message that can neither steer a terminal nor pass for two. Only its indented lines stay lines."""
    return "\n".join(map(one_line, re.split(r"\n(?=  )", message)))


def listed(items: Sequence[str], conjunction: str = "and", most: int | None = None) -> str:
    """As in "a, b and c", or past `most` items "a, b and 7 more"."""
    if most and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
