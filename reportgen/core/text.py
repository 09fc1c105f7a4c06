"""Users' text in a sentence, on a terminal or in a figure."""

from collections.abc import Sequence


def one_line(text: str) -> str:
    """With spaces in place of line breaks, escape codes and whatever else does not print."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(items: Sequence[str], conjunction: str = "and", most: int | None = None) -> str:
    """As in "a, b and c", or past `most` items "a, b and 7 more"."""
    if most and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
