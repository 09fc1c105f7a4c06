"""Telling from their names that files are not one set, and finding the glob that chooses each part."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile

from reportgen.inputs.name_words import SPLIT, any_word, is_split
from reportgen.inputs.places import matches

Groups = Mapping[str, Sequence[str]]

_MASKS = (
    "masks? segs? segmentation[a-z]* trimaps? mattes? annotations? labels? labelids depths? "
    "gt(?:fine|coarse)? ground[_-]?truths?"
)
_SIDES = "reals? fakes? gen generated synthetic ref references? samples"
_OTHER_VIEWS = (
    "inputs? outputs? targets? sources? rec recon reconstructions? orig originals? pred predictions? "
    "lr hr sr edges? canny cond conditioning control thumbs? thumbnails?"
)
_MASK, _SIDE, _ROLE = any_word(_MASKS), any_word(_SIDES), any_word(f"{_MASKS} {_SIDES} {_OTHER_VIEWS}")
_NEVER_A_CLASS = any_word("masks segmentation[a-z]* trimaps annotations labels")
_PLAIN = any_word("images? imgs? rgb jpegimages leftimg8bit photos")
_ENDINGS = (re.compile(r"(.*\d)[._ -]+([a-z]+(?:[._-][a-z]+)?)"), re.compile(r"([^.]+)\.([a-z_]+\d?)"))
_STEP = re.compile(r"(?<![a-z])(?:steps?|epoch|ckpt|checkpoint|iter)[-_=]?\d+")
_NUMBERED_SHARD = re.compile(r"(.*?)(\d+)-of-(\d+)")
_MOST_VIEWS = 6
_DIGITS = re.compile(r"\d+")


class DoubtError(Exception):
    """The files are not one set. Each group of them could be."""

    def __init__(self, found: str, groups: Groups) -> None:
        self.found, self.groups = found, groups

    def message(self, written: str, spell: Callable[[str], str]) -> str:
        """`spell` turns a glob into the set as the user would write it."""
        everything = [name for names in self.groups.values() for name in names]
        parts = []
        for title, names in islice(self.groups.items(), _MOST_VIEWS):
            glob = next((g for g in _globs(title, names) if _takes_only(g, names, everything)), None)
            example = names[0] if len(names) == 1 else f"{len(names):,} files such as {names[0]}"
            parts.append(f"{example} ('{spell(glob)}')" if glob else example)
        suffixes = {name.rpartition(".")[2] for name in everything}
        whole = spell("**/*." + (suffixes.pop() if len(suffixes) == 1 else "*"))
        return (
            f"{written} holds {self.found}: {'; '.join(parts)}. "
            f"Choose the part that you mean with a quoted glob, or take all with '{whole}'"
        )


def _globs(title: str, names: Sequence[str]) -> Iterator[str]:
    if len(names) == 1:
        yield re.sub(r"[*?[]", r"[\g<0>]", names[0])
    depths = {name.count("/") for name in names}
    if len(depths) == 1:
        columns = list(zip(*(name.split("/") for name in names), strict=True))
        folders = "".join(f"{_part_glob(column)}/" for column in columns[:-1])
    else:
        folders = f"{os.path.commonpath(names)}/**/".lstrip("/")
    files = [name.rpartition("/")[2] for name in names]
    glob = _part_glob(files)
    yield from (folders + file for file in (glob, glob.replace("*", "*[0-9]"), glob.replace("*", "[0-9]*")))
    yield from (f"**/*{title}*", f"**/*{title}*/**")


def _common_start(texts: Sequence[str]) -> str:
    return "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(min(texts), max(texts), strict=False)))


def _part_glob(parts: Sequence[str]) -> str:
    if len(set(parts)) == 1:
        return re.sub(r"\d+-of-\d+", "*", parts[0])
    start = _common_start(parts).rstrip("0123456789")
    end = _common_start([part[len(start) :][::-1] for part in parts])[::-1]
    return f"{start}*{re.sub(r'^(-of-)?[0-9]+', '', end)}"


def _takes_only(glob: str, names: Sequence[str], everything: Sequence[str]) -> bool:
    wanted = {*names}
    return all(matches(glob, name) == (name in wanted) for name in everything)


def grouped(names: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return dict(groups)


def by_form(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in their numbers, so that a rule runs once for each form and not for each file."""
    return grouped(names, lambda name: _DIGITS.sub("0", name.lower()))


def _check_words(forms: Groups, word: re.Pattern[str], found: str, least: int) -> None:
    """Most names carry such a word, and not all the same one."""
    words = {form: {*word.findall(form)} for form in forms}
    common = set.intersection(*words.values())
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for form, names in forms.items():
        groups[" ".join(sorted(words[form] - common))] += names
    unmarked = groups.pop("", [])
    if sum(len(names) >= least for names in groups.values()) > 1 and sum(map(len, groups.values())) > len(unmarked):
        raise DoubtError(found, groups)


def check_splits(forms: Groups, least: int = 1) -> None:
    _check_words(forms, SPLIT, "several splits", least)
    _check_words(forms, _SIDE, "both real and generated pictures", least)


def check_checkpoints(groups: Groups) -> None:
    """`groups` has the files by the part of their path that may name a training step."""
    steps = grouped(groups, lambda path: " ".join(_STEP.findall(path.lower())))
    if len(steps) > 1:
        found = {step: [name for path in paths for name in groups[path]] for step, paths in steps.items()}
        raise DoubtError("the samples of several checkpoints", found)


def _key_and_view(name: str) -> tuple[str, str]:
    """`7_fake.png`, `fake_7.png` and `7.seg.png` are views of the sample 7."""
    folder, _, file = name.lower().rpartition("/")
    stem = file.rpartition(".")[0].removesuffix(".tar")
    view = _ROLE.findall(stem)
    if ending := _ENDINGS[0].fullmatch(stem) or _ENDINGS[1].fullmatch(stem):
        stem, view = ending[1], [*_ROLE.findall(ending[1]), ending[2]]
    return f"{folder}/{_PLAIN.sub('', _ROLE.sub('', stem)).strip('._- ')}", " ".join(view)


def check_views(forms: Groups) -> None:
    """Several pictures of one sample, side by side."""
    if len({form.rpartition("/")[2] for form in forms}) == 1:
        return
    views: defaultdict[str, list[str]] = defaultdict(list)
    by_key: defaultdict[str, set[str]] = defaultdict(set)
    for name in (name for names in forms.values() for name in names):
        key, view = _key_and_view(name)
        view += name[name.rfind(".") :].lower()
        views[view].append(name)
        by_key[key].add(view)
    shared = [found for found in by_key.values() if len(found) > 1]
    kinds = set().union(*shared)
    is_usual = len(shared) > 1 and 2 * sum(map(len, shared)) >= sum(map(len, views.values()))
    if any(map(_MASK.search, kinds)) or (is_usual and len(kinds) <= _MOST_VIEWS):
        raise DoubtError("several pictures for each sample", {view: views[view] for view in sorted(kinds)})


def _are_pictures_and_masks(siblings: Collection[str]) -> bool:
    """Folders such as `images` and `masks`, with no class among them. Their files may then have any names."""
    others = [name for name in siblings if not _MASK.search(name)]
    return 0 < len(others) < len(siblings) and all(_PLAIN.search(name) or is_split(name) for name in others)


def check_parallel_folders(forms: Groups) -> None:
    """A folder such as `masks`, whose names repeat those of another. Classes repeat names too, but are many."""
    folders = grouped((name for names in forms.values() for name in names), lambda name: name.rpartition("/")[0])
    children = defaultdict(set)
    for folder in filter(None, folders):
        parts = folder.lower().split("/")
        for depth, part in enumerate(parts):
            children["/".join(parts[:depth])].add(part)

    def role(folder: str) -> str:
        parts = folder.lower().split("/")
        for depth, part in enumerate(parts):
            if (word := _ROLE.search(part)) and word[0] != "samples":
                others = children["/".join(parts[:depth])] - {part}
                # Beside `patient`, `control` is a class. Beside `no_mask` or many others, so is `mask`.
                classes = sum(not (_ROLE.search(other) or _PLAIN.search(other)) for other in others)
                is_class = classes > bool(_MASK.search(part)) or any(word[0] in other for other in others)
                has_twin = others or "/".join(folder.split("/")[:depth]) in folders
                if has_twin and (_NEVER_A_CLASS.search(part) or not is_class):
                    return part
        return ""

    roles = {title: [n for f in found for n in folders[f]] for title, found in grouped(folders, role).items()}
    if len(roles) > 1:
        keys = [{_key_and_view(name.rpartition("/")[2])[0] for name in names} for names in roles.values()]
        repeat = any(2 * len(a & b) > min(len(a), len(b)) for index, a in enumerate(keys) for b in keys[:index])
        if repeat or any(map(_are_pictures_and_masks, children.values())):
            raise DoubtError("several pictures for each sample, in folders side by side", roles)


def check_shards(names: Sequence[str]) -> None:
    forms = by_form(names)
    check_splits(forms)
    check_views(forms)
    check_parallel_folders(forms)
    check_checkpoints({name: [name] for name in names})
    series = grouped(names, lambda name: found[1] + found[3] if (found := _NUMBERED_SHARD.match(name)) else "")
    if len(series) > 1:
        raise DoubtError("several splits or configurations", series)
    if (found := _NUMBERED_SHARD.match(names[0])) and len(names) < int(found[3]):
        raise DoubtError(f"only {len(names):,} of its {int(found[3]):,} shards", series)
