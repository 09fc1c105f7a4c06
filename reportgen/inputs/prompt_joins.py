"""Deciding which prompt belongs to which picture: by name, by id, or else by position. A doubt is refused."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from reportgen.core.errors import InputError
from reportgen.core.params import value_order
from reportgen.inputs.descriptions import counted
from reportgen.inputs.file_index import folded
from reportgen.inputs.pictures import is_picture_name
from reportgen.inputs.prompt_files import PromptRow, Prompts

Parts = tuple[str, ...]
Found = list[str | None]
_FEW_GAPS = 0.1
"""Numbers with more gaps than this are ids, and no count from which pictures have gone missing."""
_USE_NAMES = "give a table with the columns 'file_name' and 'prompt'"


def _stem(name: str) -> str:
    return posixpath.splitext(name)[0] if is_picture_name(name) else name


def _parts(name: str) -> Parts:
    """Samples are often PNG where the table names a JPEG, and are padded with other zeros."""
    return tuple(part.lstrip("0") or "0" if part.isdecimal() else part for part in folded(_stem(name)).split("/"))


def _by_name(names: Sequence[str], folder: str, rows: Sequence[tuple[str, str]]) -> Found:
    """A row fits a picture where the path of one ends in that of the other. A file's first row stands for all."""
    whole: dict[Parts, str] = {}
    for file, text in rows:
        whole.setdefault(_parts(file), text)
    ending = defaultdict(set)
    for parts, text in whole.items():
        for start in range(len(parts)):
            ending[parts[start:]].add(text)

    def find(name: str) -> str | None:
        parts = _parts(name)
        if parts in whole:
            return whole[parts]
        if texts := ending.get((*_parts(folder), *parts)) or ending.get(parts):
            if len(texts) > 1:
                raise InputError(f"rows in several folders could be {name}; write each file's path inside its set")
            return next(iter(texts))
        return next((whole[parts[start:]] for start in range(1, len(parts)) if parts[start:] in whole), None)

    return list(map(find, names))


def _counters(names: Sequence[str]) -> list[list[int]]:
    """The numbers that vary between names such as `seed2/017.png`, as far as the text around them is the same."""
    counters: list[list[int]] = []
    for place, pieces in enumerate(zip(*(re.split("([0-9]+)", _stem(name)) for name in names), strict=False)):
        if len({*pieces}) > 1:
            if place % 2 == 0:
                # Digits that run into changing letters are part of a hash.
                return counters[:-1] if any(piece[:1].isalpha() for piece in pieces) else counters
            counters.append([int(piece) for piece in pieces])
    return counters


def _by_id(names: Sequence[str], folder: str, rows: Sequence[PromptRow]) -> Found:
    """An id is a picture's name, with or without a count after it, its folder's name, or a number in its name."""
    keyed = [(row.id, row.text) for row in rows if row.id]
    tried = [_by_name(names, folder, keyed)]
    if all(tried[0]):
        return tried[0]
    counters = _counters(names)
    ids = {_parts(key) for key, _ in keyed}
    for numbers in counters:
        # Of several numbers, a seed would pass for an id as well, but does not run through them all.
        if len(counters) == 1 or len({*numbers}) == len(ids):
            tried.append(_by_name([str(number) for number in numbers], folder, keyed))
    for keys in ([re.sub(r"[-_ ]\d+$", "", _stem(name)) for name in names], [name.split("/")[0] for name in names]):
        if not any(key.isdecimal() for key in keys):
            tried.append(_by_name(keys, folder, keyed))
    if len({tuple(found) for found in tried if all(found)}) > 1:
        raise InputError(f"two numbers in names such as {names[0]} could be the id; {_USE_NAMES}")
    return max(tried, key=lambda found: sum(map(bool, found)))


def _by_own_words(names: Sequence[str], texts: Sequence[str]) -> Found:
    """Files that are named after their prompts, perhaps with a count, as in T2I-CompBench."""

    def words(text: str) -> Parts:
        return tuple(re.findall(r"[^\W_]+", folded(text)))

    known = defaultdict(set)
    for text in texts:
        known[words(text)].add(text)

    def find(name: str) -> str | None:
        stem = _stem(posixpath.basename(name))
        fitting = known.get(words(stem)) or known.get(words(stem.rstrip("0123456789")), set())
        return next(iter(fitting)) if len(fitting) == 1 else None

    return list(map(find, names))


def _in_order(names: Sequence[str], counters: Sequence[list[int]]) -> list[int]:
    """The names' positions. A number that counts every picture goes before others, such as seeds."""
    distinct = [numbers for numbers in counters if len({*numbers}) == len(names)]
    for numbers in distinct:
        if max(numbers) - min(numbers) < len(names):
            return sorted(range(len(names)), key=numbers.__getitem__)
    for numbers in distinct:
        if max(numbers) - min(numbers) <= len(names) * (1 + _FEW_GAPS):
            skipped = min({*range(min(numbers), max(numbers))} - {*numbers})
            raise InputError(f"the pictures' numbers skip {skipped}, which may shift every later prompt; {_USE_NAMES}")
    return sorted(range(len(names)), key=lambda at: value_order(names[at]))


def _by_position(names: Sequence[str], texts: Sequence[str], is_ordered: bool) -> Sequence[str]:
    if len(texts) == 1:
        return [texts[0]] * len(names)
    counters = [] if is_ordered else _counters(names)
    if len(names) == len(texts):
        if is_ordered:
            return texts
        if not counters:
            raise InputError(f"names such as {names[0]} are not numbered, so they have no order; {_USE_NAMES}")
        text_of = dict(zip(_in_order(names, counters), texts, strict=True))
        return [text_of[at] for at in range(len(names))]
    # Beside a number that counts every picture, the others are seeds or times.
    is_grid = all(len({*numbers}) < len(names) for numbers in counters)
    fitting = [numbers for numbers in counters if is_grid and len({*numbers}) == len(texts)]
    if len(fitting) > 1:
        raise InputError(f"two numbers in names such as {names[0]} could count the prompts; {_USE_NAMES}")
    if not fitting:
        raise InputError(
            f"there are {counted(len(names), 'picture')} and {counted(len(texts), 'prompt')}. Give a line for each "
            f"picture, name the pictures of one prompt alike (7_0.png, 7_1.png), or {_USE_NAMES}"
        )
    text_of = dict(zip(sorted({*fitting[0]}), texts, strict=True))
    return [text_of[number] for number in fitting[0]]


def join_prompts(prompts: Prompts, names: Sequence[str], folder: str, *, is_ordered: bool) -> tuple[list[str], str]:
    """A prompt for each name, and how they were joined. `is_ordered` says that the names' own order counts."""
    rows, attempts = prompts.rows, []
    has_names = not all(name.startswith("#") for name in names)
    if has_names and any(row.file for row in rows):
        attempts.append((_by_name(names, folder, [(row.file, row.text) for row in rows if row.file]), "by name"))
    for keyed in (rows, prompts.captions):
        if has_names and any(row.id for row in keyed) and not any(all(found) for found, _ in attempts):
            attempts.append((_by_id(names, folder, keyed), "by id"))
    if has_names and not any(all(found) for found, _ in attempts) and all(own := _by_own_words(names, prompts.texts)):
        attempts.append((own, "by the prompts in the names"))
    if attempts:
        found, way = max(attempts, key=lambda attempt: sum(map(bool, attempt[0])))
        unmatched = [name for name, text in zip(names, found, strict=True) if not text]
        if not unmatched:
            return list(filter(None, found)), way
        # Pictures are often numbered by their row, whatever ids the table has. A few such numbers are ids by chance.
        if prompts.captions or len(names) != len(rows) or len(unmatched) <= len(names) / 2:
            raise InputError(f"no row names {unmatched[0]} ({len(unmatched):,} of {len(names):,} pictures have none)")
    if prompts.captions:
        raise InputError("COCO's captions have no order, and these pictures have no names; give a list instead")
    return list(_by_position(names, prompts.texts, is_ordered)), "by position"
