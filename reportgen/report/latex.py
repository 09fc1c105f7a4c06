"""Users' text as LaTeX that pdflatex sets with no package, and how wide it comes out."""

import re
import unicodedata

from reportgen.core.text import one_line

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu o pi rho varsigma sigma tau upsilon phi"
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_MATH = {
    **dict(zip("αβγδεζηθικλμνοπρςστυφχψω", f"{_GREEK} chi psi omega".split(), strict=True)),
    **dict(zip("ΓΔΘΛΞΠΣΦΨΩ", _CAPITALS.split(), strict=True)),
    **{"↑": "uparrow", "↓": "downarrow", "→": "to", "±": "pm", "×": "times", "≤": "leq", "≥": "geq", "≈": "approx"},
    **{"·": "cdot", "†": "dagger", "µ": "mu"},
}
_SIGNS = {
    **{character: f"$\\{name}$" for character, name in _MATH.items()},
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: character for character in "ßæÆœŒøØłŁı–—‘’“”…§"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    # After a line break these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "∞": r"$_\infty$",
    "−": "$-$",
    "²": "$^2$",
    "³": "$^3$",
    "°": r"$^\circ$",
    "ο": "o",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_WIDTHS = {
    character: size
    for characters, size in {
        " .,:;!'[]|-fijl": 0.68,
        "()rstI": 0.8,
        "cez": 0.9,
        "0123456789ago/*↑↓": 1,
        "bdhknpquvxy_SJ": 1.12,
        "MW—…→": 2.1,
    }.items()
    for character in characters
}
LONGEST_WORD = 26


def _character(character: str) -> str:
    """One that the standard fonts lack would stop pdflatex, so it is shown by its code point."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", one_line(text)).split()


def _character_width(character: str) -> float:
    return _WIDTHS.get(character, 11 if "U+" in _character(character) else 1.7)


def width(text: str) -> float:
    """In digits of Computer Modern, and never too little."""
    return sum(map(_character_width, " ".join(_words(text))))


def _word(word: str) -> str:
    """A line may break inside a long word, such as an address."""
    pieces = [""]
    for character in word:
        if width(pieces[-1] + character) > LONGEST_WORD:
            pieces.append("")
        pieces[-1] += character
    return r"\allowbreak{}".join("".join(map(_character, piece)) for piece in pieces)


def escape(text: str) -> str:
    return re.sub(r"([-'])(?=\1)", r"\1{}", " ".join(map(_word, _words(text))))  # Two of these would become one sign.
