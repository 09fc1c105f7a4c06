"""Long names, cut to the part that tells them apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

from reportgen.core.text import one_line

# A number stays with the word before it, as in "step-1000".
_SEPARATOR = re.compile(r"((?:[/\\,+]|[-_ ](?![0-9]))[-_/\\,+ ]*)")


def elided(name: str, width: int) -> str:
    """One name, without its middle where it is too long."""
    return name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-(width // 2) :]}"


def _joined(parts: list[str], kept: Iterable[int]) -> str:
    """The words at the kept places, with an ellipsis for each gap between them."""
    text, last = "", None
    for place in sorted(kept):
        text += ("" if last is None else parts[place - 1] if place == last + 2 else "…") + parts[place]
        last = place
    return text


def _by_rare_words(names: list[str], width: int) -> dict[str, str]:
    split = {name: _SEPARATOR.split(one_line(name)) for name in names}
    counts = Counter(word for parts in split.values() for word in set(parts[::2]))
    shortened = {}
    for name, parts in split.items():
        differing = [place for place in range(0, len(parts), 2) if parts[place] and counts[parts[place]] < len(names)]
        # The rarest words last longest, and of equally rare ones those near the ends.
        kept = sorted(differing, key=lambda place: (counts[parts[place]], min(place, len(parts) - 1 - place)))[:width]
        while len(kept) > 1 and len(_joined(parts, kept)) > width:
            kept.pop()
        shortened[name] = elided(_joined(parts, kept) or one_line(name), width)
    return shortened


def _by_letters(names: list[str], width: int) -> list[str]:
    """For names that words do not tell apart: from a little before the first letter that differs."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = max(len(list(shared)) - width // 4, 0)
    return [elided("…" * bool(start) + one_line(name[start:]), width) for name in names]


def short_names(names: Iterable[str], width: int = 28) -> dict[str, str]:
    """By name, a text of about `width` letters at most. No two are equal, and the order of the names plays no part."""
    texts = {name: one_line(name) for name in names}
    first_words = {name: _SEPARATOR.split(text)[0] for name, text in texts.items()}
    # A name that just fits is cut like its longer siblings.
    families = {first_words[name] for name in texts if len(name) > width}
    texts |= _by_rare_words([name for name in texts if first_words[name] in families], width)

    def alike() -> list[list[str]]:
        groups = defaultdict(list)
        for name in sorted(texts):
            groups[texts[name]].append(name)
        return [group for group in groups.values() if len(group) > 1]

    for group in alike():
        texts |= zip(group, _by_letters(group, width), strict=True)
    while groups := alike():
        for group in groups:
            texts |= {name: f"{texts[name]} ({number})" for number, name in enumerate(group, 1)}
    return texts


def shorten_in(text: str, short: Mapping[str, str]) -> str:
    """A sentence with each name replaced by its short form."""
    present = sorted((name for name in short if name in text), key=len, reverse=True)
    pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, present))})(?!\w)"
    return re.sub(pattern, lambda match: short[match[0]], text) if present else text
