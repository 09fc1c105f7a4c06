"""Which of a container's pictures are the samples of the set."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from reportgen.inputs.doubts import (
    DoubtError,
    Groups,
    by_form,
    check_checkpoints,
    check_parallel_folders,
    check_splits,
    check_views,
    grouped,
)
from reportgen.inputs.file_lists import is_hidden
from reportgen.inputs.name_words import any_word, is_split
from reportgen.inputs.places import matches

T = TypeVar("T")
Sizes = Callable[[Collection[str]], dict[str, tuple[int, int]]]
"""The width and height of those of the named pictures that can be opened."""

_SHEET = any_word(
    "grids? sheets? contact montages? mosaics? collages? previews? overview banner teaser logo cover header "
    "thumbnails? thumbs plots? loss figures? figs? examples? screenshots? assets docs vis"
)
_LONGEST_TITLE = 4
"""In words. A longer name is a prompt, which may mention anything."""
_FEW, _MOST = 0.1, 0.8
_PROBED, _MOST_SUSPECTS = 16, 200
_COMPANIONS = (".exr", ".hdr", ".dcm", ".psd", ".dng")
"""A sample's depth map or source file, which often lies in another folder."""
_UNREAD = (".tga", ".jp2", ".j2k", ".pbm", ".pnm", ".pcx", ".qoi", ".dds", *_COMPANIONS)


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    return items[:: max(1, math.ceil(len(items) / count))]


def chosen_by(key: str, names: Sequence[str]) -> list[str]:
    """`::KEY` is a glob or a folder, at any depth, or the name of a WebDataset field."""
    for pattern in (key, f"**/{key}", f"**/*.{key}", f"**/*.{key}.*"):
        if found := [name for name in names if matches(pattern, name)]:
            return found
    return []


def _titled(forms: Collection[str]) -> set[str]:
    """The names with a word such as "grid", unless all have it."""

    def words(form: str) -> set[str]:
        titles = (part for part in form.split("/") if len(re.split(r"[_ -]+", part)) <= _LONGEST_TITLE)
        return {word for title in titles for word in _SHEET.findall(title)}

    found = {form: words(form) for form in forms}
    common = set.intersection(*found.values())
    return {form for form in forms if found[form] - common}


def _commonest(forms: Groups, feature: Callable[[str], T]) -> tuple[T, int]:
    counts: Counter[T] = Counter()
    for form, names in forms.items():
        counts[feature(form)] += len(names)
    return counts.most_common(1)[0]


def _strays(forms: Groups, others: Collection[str], sizes_of: Sizes) -> tuple[list[str], list[str]]:
    """The forms of name that are surely no samples, and those that are in doubt.

    One sign is never enough: a class may be called "grid", and photographs have many sizes.
    """
    titled = _titled(forms)
    if not (bulk := {form: names for form, names in forms.items() if form not in titled}):
        return [], []
    total = sum(map(len, bulk.values()))
    depth, _ = _commonest(bulk, lambda form: form.count("/"))
    usual_name, usual_count = _commonest(bulk, lambda form: form.rpartition("/")[2].rpartition(".")[0])
    above = {form for form in forms if form.count("/") < depth}
    if sum(len(forms[form]) for form in above - titled) > max(2, _FEW * total):
        above &= titled
    odd = {form for form in forms if form.rpartition("/")[2].rpartition(".")[0] != usual_name}
    odd = odd if usual_count >= _MOST * total else set()
    if not (suspects := sorted(titled | above | odd, key=lambda form: (form not in titled, form not in above, form))):
        return [], []

    unsuspected = [name for form in bulk.keys() - {*suspects} for name in bulk[form]]
    probed = spread(sorted(unsuspected), _PROBED)
    sizes = sizes_of({*probed, *(forms[form][0] for form in suspects[:_MOST_SUSPECTS])})
    usual_sizes = {sizes[name] for name in probed if name in sizes}
    usual = usual_sizes.pop() if len(usual_sizes) == 1 and len(unsuspected) > 2 else None
    readmes = {name.lower().rpartition("/")[0] for name in others if name.lower().endswith("readme.md")}
    in_split = bool(probed) and all(any(map(is_split, name.split("/")[:-1])) for name in probed)
    strays, doubtful = [], []
    for form in suspects:
        size = sizes.get(forms[form][0])
        differs = bool(usual and size and size != usual)
        if form in titled:
            is_few = len(forms[form]) <= max(2, _FEW * total)
            is_stray = differs or form in above or (is_few and (form in odd or "" in readmes))
        else:
            is_stray = form in above and (in_split or form.rpartition("/")[0] in readmes)
        if is_stray:
            strays.append(form)
        elif usual and size and differs and (form in above or size[0] * size[1] >= 2 * usual[0] * usual[1]):
            doubtful.append(form)
    is_most = 2 * sum(len(forms[form]) for form in strays) > sum(map(len, forms.values()))
    return ([], strays + doubtful) if is_most else (strays, doubtful)


def _sample_of(name: str) -> tuple[str, str]:
    """The folder, and `7` for both `rgb_7.png` and `7_depth.exr`."""
    folder, file = posixpath.split(name.rpartition(".")[0])
    return folder, " ".join(re.findall(r"\d+", file)) or file


def check_formats(names: Sequence[str], others: Iterable[str]) -> None:
    """Raises DoubtError where many samples exist only in a format that is not read."""
    unread = [name for name in others if name.lower().endswith(_UNREAD) and not is_hidden(name)]
    if not unread:
        return
    samples = {*map(_sample_of, names)}
    numbers = {number for _, number in samples}
    lone = [
        name
        for name, sample in zip(unread, map(_sample_of, unread), strict=True)
        if sample not in samples and not (name.lower().endswith(_COMPANIONS) and sample[1] in numbers)
    ]
    if len(lone) > max(2, _FEW * len(names)):
        found = f"{len(lone):,} pictures such as {lone[0]}, in a format that is not read; convert them to PNG"
        raise DoubtError(f"{found}. These are read", {"pictures": names})


def stray_pictures(names: Sequence[str], others: Collection[str], sizes_of: Sizes) -> list[str]:
    """The pictures to leave out, such as grids and a README's. Raises DoubtError where the rest are not one set."""
    forms = by_form(names)
    check_splits(forms, least=2)
    stray_forms, doubtful = _strays(forms, others, sizes_of) if len(forms) > 1 else ([], [])
    strays = [name for form in stray_forms for name in forms.pop(form)]
    # A step in a file's own name often counts the batches of one run, so only folders tell.
    check_checkpoints(grouped((name for found in forms.values() for name in found), posixpath.dirname))
    check_views(forms)
    check_parallel_folders(forms)
    if doubtful:
        apart = [name for form in doubtful for name in forms.pop(form)]
        rest = [name for found in forms.values() for name in found]
        raise DoubtError(
            "pictures that differ from the rest in name, and in size or place", {"samples": rest, "others": apart}
        )
    return sorted(strays)
