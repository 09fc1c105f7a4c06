"""Making a blind study from a report's sets."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reportgen.core.errors import InputError, suggest
from reportgen.core.files import replacing, write_text
from reportgen.core.folder import OwnedFolder
from reportgen.core.results import MODEL_ORIGINS, Results, Section
from reportgen.core.store import RESULTS_FILE, load_results
from reportgen.inputs.listings import Entry, listing_of
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.sources import sources_in
from reportgen.networks.devices import resolve_device
from reportgen.pipeline import EVERYTHING
from reportgen.plan import Plan, build_plan
from reportgen.review.locating import find_inputs, find_project
from reportgen.review.rerunning import saved_plan
from reportgen.review.study_page import Size, common_size, page_text
from reportgen.review.study_trials import Trial, matched, pair_blocks, real_blocks, rebuilding
from reportgen.suites.images.opening import cache_scope, open_inputs
from reportgen.suites.images.sets import GivenSet
from reportgen.suites.images.settings import Settings
from reportgen.suites.images.votes.key import KEY_SUFFIX, QUESTIONS, Ask, Key, Shown, StudiedSet, fingerprint

MAX_CANDIDATES = 10
MAX_TRIALS = 1000
_MOST_BLOCKS = 20
_USUAL_PIXELS, _MAX_PIXELS = 32_000_000, 250_000_000
"""Further blocks are added up to the first, which a phone still opens. One block may reach the second."""
_OF_MEASURING = (
    "training",
    "holdout",
    "votes",
    "weights",
    "metrics",
    "parameters",
    "gates",
    "rank_by",
    "find_best",
    "arithmetic",
)
"""The plan's keys that do not bear on the pictures. Their files and code need not be at hand."""


class WrittenStudy(NamedTuple):
    page: Path
    key_file: Path
    key: Key
    block: int
    size: Size


def _check_out(out: Path, key_file: Path) -> None:
    """The page holds real pictures, so it stays out of all that a site is built from."""
    for parent in out.parents:
        entry = out.relative_to(parent).parts[0].lower()
        is_report = (parent / RESULTS_FILE).is_file() and entry in EVERYTHING
        is_site = (parent / "mkdocs.yml").is_file() and entry in ("docs", "site")
        if is_report or is_site or "index.md" in OwnedFolder(parent).written():
            raise InputError(f"{out} lies in what a site publishes, and a study must not; choose another --out")
    if key_file.exists():
        raise InputError(f"{key_file} is the key of an earlier study, which its votes need; choose another --out")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; a study needs one of its own, to be handed to raters")


def _section(results: Results, name: str | None) -> Section:
    sections = {own.name: own for own in results.sections if own.suite == Settings.suite}
    if not sections:
        raise InputError("a study needs a report with an images section")
    if name is None and len(sections) > 1:
        raise InputError(f"the report has several images sections; with --section, {suggest('', sections)}")
    if name and name not in sections:
        raise InputError(f"the report has no images section '{name}'; {suggest(name, sections)}")
    return sections[name or next(iter(sections))]


def _candidates(section: Section, chosen: Sequence[str]) -> list[str]:
    known = [candidate.name for candidate in section.candidates if not candidate.dropped]
    for name in chosen:
        if name not in known:
            cause = "was dropped before it was measured in full" if name in section.dropped else "is not in the report"
            raise InputError(f"the candidate '{name}' {cause}; {suggest(name, known)}")
    models = [own.name for own in section.candidates if own.origin in MODEL_ORIGINS and not own.dropped]
    names = [*dict.fromkeys(chosen)] or models or known
    if len(names) > MAX_CANDIDATES:
        raise InputError(f"a study takes up to {MAX_CANDIDATES} candidates, not {len(names)}; choose with --candidate")
    return names


def _plan_again(
    report: Path, results: Results, section: Section, names: list[str], out: Path, allow_code: bool
) -> Plan:
    """One that opens the reference and the named candidates as the report read them, and nothing else."""
    others = (f"candidates.{n}" for n, candidate in enumerate(section.candidates) if candidate.name not in names)
    unused = tuple(f"{key}." for key in (*_OF_MEASURING, "encoders", *others))
    inputs = [record for record in section.inputs if not f"{record.key}.".startswith(unused)]
    project = find_project(results, report)
    found = [own for own in find_inputs(results, project, ()) if own.section == section.name and own.record in inputs]
    for _, record, path, is_same in found:
        if not (path and is_same):
            cause = "has changed; make the report again" if path else "was not found; a study reads the sets' files"
            raise InputError(f"the input {record.label} of {report} {cause}")
        if out.is_relative_to(path.resolve()):
            raise InputError(f"{out} lies inside the input {record.label}, and would change it; choose another --out")
    written = saved_plan(results, found)
    keys = next(keys for keys in written[section.suite] if keys["name"] == section.name)
    if any(encoder.get("raw") for encoder in keys["encoders"]):
        raise InputError(f"the section {section.name} reads raw arrays, and a study needs pictures")
    keys = {key: value for key, value in keys.items() if key not in _OF_MEASURING} | {
        "encoders": "pixels",  # None is run, and this one needs no weights.
        "candidates": [candidate for candidate in keys["candidates"] if candidate["name"] in names],
    }
    plan = build_plan(
        {"seeds": written["seeds"], section.suite: keys},
        (project or Path.cwd()).absolute(),
        allow_code=allow_code,
        origin="the saved plan",
    )
    # A set that this plan leaves out may lie inside one that it keeps.
    nested = {own.path.absolute(): tuple(own.record.without) for own in found if own.path}
    for _, source in sources_in(plan.sections[0]):
        source.without = nested.get(source.path or Path(), ())
    return plan


def _draw(
    ask: Ask, listings: list[list[Entry]], originals: GivenSet | None, trials: int, size: Size
) -> tuple[str, list[list[Trial]]]:
    pixels = trials * size[0] * size[1] * (1 if ask == "real" else 2)
    if pixels > _MAX_PIXELS:
        raise InputError(
            f"{trials:,} trials at {size[0]}×{size[1]} are too much for one page; lower --trials or --size"
        )
    blocks = min(max(_USUAL_PIXELS // pixels, 1), _MOST_BLOCKS)
    if ask == "real":
        return "", real_blocks(listings, trials, blocks)
    if originals and originals.images:
        kind, matches = rebuilding(listing_of(originals.images, originals.digest), listings)
    else:
        kind, matches = matched(listings)
    return kind, pair_blocks(kind, matches, trials, blocks)


def write_study(
    report: Path,
    out: Path,
    *,
    ask: Ask | None = None,
    candidates: str | Sequence[str] = (),
    section: str | None = None,
    trials: int = 60,
    size: int = 512,
    allow_code: bool = False,
) -> WrittenStudy:
    """`out` gets the page alone, so that the whole folder can be handed on. The key goes beside it."""
    if ask not in (None, *QUESTIONS):
        raise InputError(f"a study cannot ask '{ask}'; {suggest(str(ask), QUESTIONS)}")
    if not (2 <= trials <= MAX_TRIALS and size >= 8):
        raise InputError(f"a study needs from 2 to {MAX_TRIALS:,} trials, and a size of at least 8 pixels")
    results, out = load_results(report), out.resolve()
    key_file = out.parent / f"{out.name}{KEY_SUFFIX}"
    _check_out(out, key_file)
    chosen = _section(results, section)
    names = _candidates(chosen, [candidates] if isinstance(candidates, str) else candidates)
    ask = ask or ("better" if len(names) > 1 else "real")
    if ask == "better" and len(names) < 2:
        raise InputError(f"'{QUESTIONS[ask]}' needs two candidates, and there is only {names[0]}")
    plan = _plan_again(report, results, chosen, names, out, allow_code)
    (settings,) = plan.sections
    assert isinstance(settings, Settings)
    with whole_pictures_only(), cache_scope(settings):
        inputs = open_inputs(settings, plan.seeds, resolve_device(plan.device), with_clip=False)
        sets = [(name, inputs.draws[name][0]) for name in names] + [("the reference", inputs.reference)] * (
            ask == "real"
        )
        pictures, listings = [], []
        for name, given in sets:
            listings.append(listing_of(given.images, given.digest) if given and given.images else [])
            if not (given and given.images) or all(entry.problem for entry in listings[-1]):
                raise InputError(f"'{QUESTIONS[ask]}' needs pictures of {name}, and the report has none")
            pictures.append(given.images)
        shown_size = common_size(listings, size)
        matched_by, blocks = _draw(ask, listings, inputs.reference if settings.paired else None, trials, shown_size)
        key = Key(
            ask=ask,
            salt=secrets.token_hex(16),
            matched_by=matched_by,
            sets=[
                StudiedSet(name=name, fingerprint=fingerprint(listings[n]), is_reference=n == len(names))
                for n, (name, _) in enumerate(sets)
            ],
            trials=[[Shown(owner=n, sample=e.name) for n, e in trial.pictures] for block in blocks for trial in block],
        )
        text = page_text(key, pictures, blocks, shown_size)
    with replacing(out / "index.html") as temporary:
        write_text(temporary, text)
        key.save(key_file)
    return WrittenStudy(out / "index.html", key_file, key, len(blocks[0]), shown_size)
