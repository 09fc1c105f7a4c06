"""The Python functions behind the commands.

Each takes the keys of its plan section and the plan's top-level keys as keywords, where None leaves the plan's
default. `seed=N` is short for `seeds=[N]`, `site=False` saves the results only, and `out=None` writes nothing.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import EllipsisType
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from reportgen.core.results import Results
from reportgen.core.store import open_results
from reportgen.core.warning import warn_of_section
from reportgen.inputs.python_objects import is_one_picture
from reportgen.networks.preprocessing import Protocol
from reportgen.pipeline import run_plan
from reportgen.plan import Plan, build_plan, load_plan

PathLike: TypeAlias = str | os.PathLike[str]
ImageSetLike: TypeAlias = PathLike | ArrayLike | Iterable[Any] | Any
_Encoder: TypeAlias = PathLike | Callable[..., Any] | Mapping[str, Any]
Encoders: TypeAlias = _Encoder | Sequence[_Encoder]
Metrics: TypeAlias = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]
Gates: TypeAlias = str | Sequence[str]


def given_keys(arguments: Mapping[str, Any], *without: str) -> dict[str, Any]:
    """The keywords that a caller set. Only for `out` does None mean something."""
    return {
        key: value for key, value in arguments.items() if key not in without and (value is not None or key == "out")
    }


def _run(plan: PathLike | Mapping[str, Any], options: Mapping[str, Any], allow_code: bool, stacklevel: int) -> Results:
    keys = {key: value for key, value in options.items() if key != "site"}
    results = run_plan(checked_plan(plan, keys, allow_code), site=options["site"], save=keys.get("out", "") is not None)
    for section in results.sections:
        warn_of_section(section, stacklevel)
    return results


def run(
    plan: PathLike | Mapping[str, Any] = "reportgen.yml",
    *,
    allow_code: bool = False,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | EllipsisType | None = ...,
    site: bool = True,
) -> Results:
    """Run a plan: a file, or a mapping of the same keys. Keywords replace its keys, and `gates` add to its gates.

    A plan that names Python code as text runs only with `allow_code=True`.
    """
    options = given_keys(locals(), "plan", "allow_code", "out" if out is ... else "")
    return _run(plan, options, allow_code, stacklevel=4)


def load(report: PathLike = "report") -> Results:
    """The results in a report folder, with the verdicts that they and the folder's signatures give."""
    return open_results(Path(report).expanduser())


def plan_overrides(options: Mapping[str, Any]) -> dict[str, Any]:
    overrides = dict(options)
    if "seed" in overrides:
        overrides["seeds"] = [overrides.pop("seed")]
    if overrides.get("out") is not None:  # Unlike the plan's own keys, these start from the working folder.
        overrides["out"] = Path(overrides["out"]).expanduser().absolute()
    if overrides.get("baseline") and _is_path(overrides["baseline"]):
        overrides["baseline"] = Path(overrides["baseline"]).expanduser().absolute()
    return overrides


def checked_plan(plan: PathLike | Mapping[str, Any], options: Mapping[str, Any], allow_code: bool) -> Plan:
    overrides = plan_overrides(options)
    if isinstance(plan, Mapping):
        return build_plan(plan, Path.cwd(), overrides, allow_code=allow_code)
    return load_plan(Path(plan), overrides, allow_code=allow_code)


def split_keys(suite: str, candidates: Sequence[Any], keys: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The plan that a suite command stands for, and the top-level options given with it."""
    top = {"seed", "site", *Plan.model_fields}
    listed = [candidate for given in candidates for candidate in _candidates_in(suite, given)]
    section = {key: value for key, value in keys.items() if key not in top} | ({"candidates": listed} if listed else {})
    return {suite: section}, {key: value for key, value in keys.items() if key in top}


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _draws_in(samples: Any) -> list[Any]:
    """A list of paths is several draws, unless each is one picture."""
    are_sets = isinstance(samples, list | tuple) and all(_is_path(s) and not is_one_picture(s) for s in samples)
    return list(samples) if are_sets and samples else [samples]


def _candidates_in(suite: str, given: Any) -> list[Any]:
    is_sweep = isinstance(given, Mapping) and _is_path(given.get("sweep")) and "{" in os.fspath(given["sweep"])
    if isinstance(given, Mapping) and not is_sweep and not {"path", "generator"} & set(given):
        return [{"name": name, "path": _draws_in(samples)} for name, samples in given.items()]
    if isinstance(given, list | tuple):
        is_several = all(
            _is_path(item) or getattr(item, "ndim", 0) > 1 or (isinstance(item, Mapping) and "image" not in item)
            for item in given
        )
        # One picture can be a target to rebuild, but never a set to compare.
        is_one_set = suite in ("images", "scm") and len(given) > 1 and all(map(is_one_picture, given))
        return list(given) if is_several and not is_one_set else [{"path": [given]}]
    return [given]


def _run_suite(suite: str, candidates: Sequence[Any], keys: Mapping[str, Any]) -> Results:
    return _run(*split_keys(suite, candidates, keys), allow_code=True, stacklevel=5)


def images(
    reference: ImageSetLike | None,
    *sets: Any,
    candidates: Any = None,
    sweep: PathLike | Sequence[PathLike] | None = None,
    training: ImageSetLike | None = None,
    holdout: ImageSetLike | None = None,
    encoders: Encoders | None = None,
    weights: PathLike | None = None,
    protocol: Protocol | None = None,
    arithmetic: Literal["auto", "exact", "fast"] | None = None,
    metrics: Metrics | None = None,
    parameters: Mapping[str, Mapping[str, Any]] | None = None,
    pixel_range: tuple[float, float] | None = None,
    fit_reference: bool | None = None,
    class_names: Sequence[str] | Mapping[Any, str] | None = None,
    prompts: PathLike | Sequence[str] | None = None,
    paired: bool | None = None,
    votes: PathLike | Sequence[PathLike] | None = None,
    samples: int | None = None,
    find_best: bool | None = None,
    neighbour_samples: int | None = None,
    least_samples: int | None = None,
    explain: bool | None = None,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    rank_by: str | None = None,
    name: str | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | None = "report",
    site: bool = True,
) -> Results:
    """Compare image sets with a reference set.

    A set is a path, a glob, an array, a tensor, a list or iterator of pictures, a torch `Dataset` or `DataLoader`,
    or a Hugging Face `Dataset`. A mapping gives names: `images(real, {"epoch 3": samples})`. There a list of
    batches is one set, while a bare list of them is a candidate each. `sweep="ckpt/step-{step}.npz"` adds a
    candidate for each match.
    """
    return _run_suite("images", sets, given_keys(locals(), "sets"))


def coverage(
    *sets: Any,
    candidates: Any = None,
    centers: PathLike | ArrayLike | None = None,
    radius: float | None = None,
    accept: float | None = None,
    shares: Sequence[float] | None = None,
    training: PathLike | ArrayLike | None = None,
    development: PathLike | ArrayLike | None = None,
    near: float | Sequence[float] | None = None,
    tolerance: float | None = None,
    samples: int | None = None,
    prefixes: int | Sequence[int] | None = None,
    contract: Literal["broad-coverage"] | None = None,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    rank_by: str | None = None,
    name: str | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | None = "report",
    site: bool = True,
) -> Results:
    """Judge sets of points against known modes."""
    return _run_suite("coverage", sets, given_keys(locals(), "sets"))


def scm(
    kind: str,
    *sets: Any,
    candidates: Any = None,
    reference: ImageSetLike | None = None,
    patterns: PathLike | None = None,
    fid: int | None = None,
    encoder: str | None = None,
    pixel_range: tuple[float, float] | None = None,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    rank_by: str | None = None,
    name: str | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | None = "report",
    site: bool = True,
) -> Results:
    """Check images against the rules of a stochastic context model: `flags`, `voronoi` or `alphabet`."""
    return _run_suite("scm", sets, given_keys(locals(), "sets"))


def gallery(
    *folders: Any,
    candidates: Any = None,
    require: str | Sequence[str] | None = None,
    receipts: PathLike | None = None,
    credit: Mapping[str, Any] | None = None,
    use: str | Sequence[str] | None = None,
    classifier: str | None = None,
    trust_anchors: PathLike | None = None,
    show_prompts: bool | None = None,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    rank_by: str | None = None,
    name: str | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | None = "report",
    site: bool = True,
) -> Results:
    """Check folders of pictures for content, variety and provenance."""
    return _run_suite("gallery", folders, given_keys(locals(), "folders"))


def synthesis(
    *targets: Any,
    candidates: Any = None,
    network: str | None = None,
    layers: int | Sequence[int] | None = None,
    weights: PathLike | None = None,
    distance: str | None = None,
    optimizer: str | None = None,
    steps: int | None = None,
    step_size: float | None = None,
    compare: str | Sequence[str | Mapping[str, Any]] | None = None,
    size: int | None = None,
    invert: bool | None = None,
    starts: int | None = None,
    keep_noise: bool | None = None,
    pixel_range: tuple[float, float] | None = None,
    gates: Gates | None = None,
    baseline: PathLike | None = None,
    rank_by: str | None = None,
    name: str | None = None,
    title: str | None = None,
    intended_use: str | None = None,
    human_checks: str | Sequence[str] | None = None,
    seed: int | None = None,
    seeds: Sequence[int] | None = None,
    device: str | None = None,
    show_sources: bool | None = None,
    notes: PathLike | None = None,
    templates: PathLike | None = None,
    embed_in: PathLike | None = None,
    out: PathLike | None = "report",
    site: bool = True,
) -> Results:
    """Rebuild target pictures from noise by perceptual loss."""
    return _run_suite("synthesis", targets, given_keys(locals(), "targets"))


def scm_generate(
    kind: str,
    n: int,
    out: PathLike,
    *,
    seed: int = 0,
    patterns: PathLike | None = None,
    fault: str | None = None,
    borders: bool = True,
) -> Path:
    """Write `n` images of a stochastic context model into a folder."""
    from reportgen.suites.scm.generate import generate

    return generate(kind, n, Path(out), seed=seed, patterns=patterns, fault=fault, borders=borders)


def stats(
    images: ImageSetLike,
    out: PathLike,
    *,
    encoder: Encoders | None = None,
    weights: PathLike | None = None,
    protocol: Protocol | None = None,
    pixel_range: tuple[float, float] | None = None,
    samples: int | None = None,
    adm: bool = False,
    device: str | None = None,
    seed: int | None = None,
) -> Path:
    """Save a set's mean and covariance, or with `adm=True` a whole ADM reference batch."""
    keys = given_keys(locals(), "images", "out", "encoder", "adm")
    from reportgen.networks.devices import resolve_device
    from reportgen.suites.images.statistics import save_statistics

    written, options = split_keys("images", [{"path": [images]}], {"encoders": encoder, **keys})
    plan = checked_plan(written, options, allow_code=True)
    return save_statistics(plan.sections[0], Path(out), resolve_device(plan.device), plan.seeds[0], adm=adm)  # type: ignore[arg-type]


def study(
    report: PathLike,
    out: PathLike,
    *,
    ask: Literal["real", "better"] | None = None,
    candidates: str | Sequence[str] = (),
    section: str | None = None,
    trials: int = 60,
    size: int = 512,
    allow_code: bool = False,
) -> Path:
    """Write the page of a blind study into the folder `out`, and its key beside that folder. Returns the page."""
    options = given_keys(locals(), "report", "out")
    from reportgen.review.study import write_study

    return write_study(Path(report).expanduser(), Path(out).expanduser(), **options).page
