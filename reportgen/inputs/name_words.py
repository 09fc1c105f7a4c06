"""What the words in a file's or folder's name say about it."""

import re
from collections.abc import Sequence


def any_word(words: str) -> re.Pattern[str]:
    """Finds these words, given as patterns with spaces between them, in a lower-case name."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


SPLIT = any_word("(?:train(?:ing|val)?|test(?:ing)?|val(?:id|idation)?|dev|eval|holdout|unlabell?ed)(?:set|a|b)?")
_SHARD_FOLDER = re.compile(r"(?:shard|part|chunk|batch|rank|gpu|worker)[-_ ]?\d+|\d{5,}")


def is_split(folder: str) -> bool:
    return bool(SPLIT.fullmatch(folder.lower().rstrip("0123456789_-")))


def shard_folders(siblings: Sequence[str], reuse_names: bool) -> bool:
    """Whether folders side by side only divide a large set. Classes are numbered too, but with fewer digits."""
    first = min(siblings)
    if first.isdecimal() and not (first.startswith("0") and len({len(name) for name in siblings}) == 1):
        return False
    if reuse_names and first.isdecimal() and len(siblings) > 1 and int(first) > 1:
        return False  # Shards count from the start, unlike the people or products of a dataset.
    four_digits = not reuse_names and all(len(name) == 4 and name.isdecimal() for name in siblings)
    return four_digits or all(_SHARD_FOLDER.fullmatch(name.lower()) for name in siblings)
