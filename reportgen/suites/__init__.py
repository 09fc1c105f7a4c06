"""Finding the suites and metrics. Built-in ones and those of other packages come through the same entry points."""

import functools
import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from reportgen.core.errors import PlanError
from reportgen.core.hashing import digest_of, file_digest
from reportgen.suites.metric import Metric

if TYPE_CHECKING:
    from reportgen.suites.suite import Suite

SUITES, METRICS = "reportgen.suites", "reportgen.metrics"


@functools.cache
def _entry_points(group: str) -> dict[str, EntryPoint]:
    found = {point.name: point for point in entry_points(group=group)}
    # An editable install keeps the entry points that it was installed with.
    suites = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    own = {
        SUITES: {name: f"{__name__}.{name}.suite:SUITE" for name in suites},
        METRICS: {"images": f"{__name__}.images.metrics"},
    }[group]
    return dict(sorted((found | {name: EntryPoint(name, value, group) for name, value in own.items()}).items()))


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except PlanError:  # A suite loads its metrics' plugins, and this names the one at fault.
        raise
    except Exception as error:  # Another package's code may raise anything.
        raise PlanError(f"the plugin '{point.name}' ({point.value}) cannot be loaded: {error!r}") from error


def suite_names() -> list[str]:
    return list(_entry_points(SUITES))


def suite_named(name: str) -> "Suite":
    return _load(_entry_points(SUITES)[name])


def _metrics_in(place: Any) -> Iterator[Metric]:
    for value in vars(place).values() if isinstance(place, ModuleType) else [place]:
        found = vars(value).get("metric") if inspect.isfunction(value) else value  # A decorated function holds one.
        if isinstance(found, Metric):
            yield found
    for module in pkgutil.iter_modules(getattr(place, "__path__", [])):
        yield from _metrics_in(import_module(f"{place.__name__}.{module.name}"))


def metrics_in(*places: Any) -> list[Metric]:
    """Each place is a metric, a module of them, or a package of such modules."""
    found: dict[str, Metric] = {}
    for metric in (metric for place in places for metric in _metrics_in(place)):
        if found.setdefault(metric.key, metric) is not metric:
            raise PlanError(f"two installed metrics have the key '{metric.key}'; uninstall one")
    return sorted(found.values(), key=lambda metric: metric.position)


def registered_metrics() -> list[Metric]:
    """The metrics of the images suite."""
    return metrics_in(*map(_load, _entry_points(METRICS).values()))


@functools.cache
def plugins_digest() -> str:
    """Changes with the source of the packages that add suites or metrics."""
    packages = {
        point.module.partition(".")[0] for group in (SUITES, METRICS) for point in _entry_points(group).values()
    }
    specs = filter(None, map(find_spec, sorted(packages - {"reportgen"})))
    files = (
        path
        for spec in specs
        for place in spec.submodule_search_locations or [spec.origin or ""]
        for path in (sorted(Path(place).rglob("*.py")) or [Path(place)])
    )
    return digest_of([file_digest(path) for path in files if path.is_file()])
