"""Naming what is unpaired, and keeping a candidate from winning by what it leaves out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.core.text import listed
from reportgen.suites.images.paired.joining import NONE, Join
from reportgen.suites.images.paired.matching import BY_POSITION, LEAST_JUDGED
from reportgen.suites.images.paired.sets import PairedSets
from reportgen.suites.recorder import Recorder

UNPAIRED = "unpaired"
_NAMED = 3
_LEAST_ALIGNMENT = 0.75


def check_pairs(paired: PairedSets, recorder: Recorder) -> None:
    reference = paired.reference
    if lacking := [e.name for e in reference.whole if not (e.problem or paired.is_rebuilt[e.position])]:
        for name in lacking:
            recorder.problem(reference.given.label, name, "no candidate has a usable reconstruction of it")
        recorder.caution(
            f"No candidate has a usable reconstruction of {len(lacking):,} of the {len(reference.whole):,} reference "
            f"pictures ({listed(lacking, most=_NAMED)}). The paired metrics leave them out."
        )
    # One caution of each kind, however many candidates it concerns.
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for name, draws in paired.draws.items():
        for given in draws:
            join = paired.join(given)
            _hold_for_omissions(name, given.label, join, paired, recorder)
            for sample, cause in join.faults.items():
                recorder.problem(given.label, sample, cause)
            for caution, detail in _doubts(join, given.count).items():
                found[caution].setdefault(name, detail)
    for caution, details in found.items():
        recorder.caution(caution.format(listed([f"{name} ({own})" for name, own in details.items()], most=_NAMED)))


def _hold_for_omissions(name: str, label: str, join: Join, paired: PairedSets, recorder: Recorder) -> None:
    omitted: Sequence[int] = np.flatnonzero(paired.is_rebuilt & ~join.is_usable).tolist()
    names = [paired.reference.whole[at].name for at in omitted]
    if join.obstacle:
        recorder.checks.hold(name, UNPAIRED, join.obstacle)
    elif omitted:
        recorder.checks.hold(
            name,
            UNPAIRED,
            f"it has no usable reconstruction of {len(names):,} of the pictures that others rebuild "
            f"({listed(names, most=_NAMED)}), so its means do not compare with theirs",
        )
        for at, picture in zip(omitted, names, strict=True):
            if join.partner[at] == NONE:
                recorder.problem(label, picture, "this reference picture has no reconstruction")


def _doubts(join: Join, samples: int) -> Mapping[str, str]:
    """Each caution, with a place for the candidates, and what it says of this one."""
    doubts, count = {}, int(join.is_usable.sum())
    if join.faults:
        doubts["Samples that match no reference picture in name and size are in no pair: {}."] = listed(
            list(join.faults), most=_NAMED
        )
    if count and join.rule == BY_POSITION and samples != len(join.partner):
        caution = "Arrays of unequal length are paired from the start, and a gap would misalign every later pair: {}."
        doubts[caution] = f"{samples:,} for {len(join.partner):,}"
    if count >= LEAST_JUDGED and join.alignment < _LEAST_ALIGNMENT:
        caution = "The pairs may be misaligned, since samples look about as much like other reference pictures as like "
        doubts[caution + "their own: {}."] = f"paired {join.rule}"
    if identical := int(join.is_identical.sum()):
        caution = (
            "Some pairs are identical: {}. Their PSNR, which is infinite, counts as if one value were one level off."
        )
        doubts[caution] = f"{identical:,} of {count:,}"
    return doubts
