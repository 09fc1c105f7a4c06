"""The Python functions behind the commands.

Every function takes the keys of its plan section and the plan's top-level keys as keyword arguments,
with three of its own: `seed=N`, `site=False` (results only) and `out=None` (write nothing).
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reportgen.core.errors import ReportgenError
from reportgen.core.results import Results
from reportgen.core.warning import warn_caller
from reportgen.inputs.python_objects import is_one_picture
from reportgen.pipeline import run_plan
from reportgen.plan import Plan, build_plan, load_plan

__all__ = ["ReportgenError", "coverage", "gallery", "images", "run", "scm", "scm_generate", "stats", "synthesis"]

PathLike = str | os.PathLike[str]


def run(plan: PathLike | Mapping[str, Any] = "reportgen.yml", *, allow_code: bool = False, **options: Any) -> Results:
    """Run a plan, given as a file or as a mapping of the same keys. `options` replace its top-level keys.

    A plan file that names Python code runs only with `allow_code=True`.
    """
    site = options.pop("site", True)
    results = run_plan(checked_plan(plan, options, allow_code), site=site, save=options.get("out", "") is not None)
    warn_caller(results)
    return results


def checked_plan(plan: PathLike | Mapping[str, Any], options: Mapping[str, Any], allow_code: bool) -> Plan:
    overrides = dict(options)
    if "seed" in overrides:
        overrides["seeds"] = [overrides.pop("seed")]
    if overrides.get("out") is not None:  # Unlike the plan's own key, this starts from the working folder.
        overrides["out"] = Path(overrides["out"]).expanduser().absolute()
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
    if isinstance(given, Mapping) and not {"path", "generator"} & set(given):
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
    plan, options = split_keys(suite, candidates, keys)
    return run(plan, allow_code=True, **options)


def images(reference: Any, *candidates: Any, **keys: Any) -> Results:
    """Compare image sets with a reference set.

    A set is a path, a glob, an array, a tensor, a list or iterator of pictures, a torch `Dataset` or `DataLoader`,
    or a Hugging Face `Dataset`. A mapping gives names: `images(real, {"epoch 3": samples})`. There a list of
    batches is one set, while a bare list of them is a candidate each.
    """
    return _run_suite("images", candidates, {"reference": reference, **keys})


def coverage(*candidates: Any, **keys: Any) -> Results:
    """Judge sets of points against known modes."""
    return _run_suite("coverage", candidates, keys)


def scm(kind: str, *candidates: Any, **keys: Any) -> Results:
    """Check images against the rules of a stochastic context model: `flags`, `voronoi` or `alphabet`."""
    return _run_suite("scm", candidates, {"kind": kind, **keys})


def gallery(*folders: Any, **keys: Any) -> Results:
    """Check folders of pictures for content, variety and provenance."""
    return _run_suite("gallery", folders, keys)


def synthesis(*targets: Any, **keys: Any) -> Results:
    """Rebuild target pictures from noise by perceptual loss."""
    return _run_suite("synthesis", targets, keys)


def scm_generate(kind: str, n: int, out: PathLike, **options: Any) -> Path:
    """Write `n` images of a stochastic context model into a folder. Keys: `seed`, `patterns`, `fault`, `borders`."""
    from reportgen.suites.scm.generate import generate

    return generate(kind, n, Path(out), **options)


def stats(images: Any, out: PathLike, *, encoder: Any = None, adm: bool = False, **keys: Any) -> Path:
    """Save a set's mean and covariance, or with `adm=True` a whole ADM reference batch.

    Further keys: `weights`, `protocol`, `pixel_range`, `samples`, `device`, `seed`.
    """
    from reportgen.networks.devices import resolve_device
    from reportgen.suites.images.statistics import save_statistics

    written, options = split_keys("images", [{"path": [images]}], {"encoders": encoder, **keys})
    plan = checked_plan(written, options, allow_code=True)
    return save_statistics(plan.sections[0], Path(out), resolve_device(plan.device), plan.seeds[0], adm=adm)  # type: ignore[arg-type]
