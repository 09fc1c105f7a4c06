"""Users' text on a terminal or in a figure."""


def one_line(text: str) -> str:
    """With spaces in place of line breaks, escape codes and whatever else does not print."""
    return "".join(character if character.isprintable() else " " for character in text)
