"""Finding the suites and metrics. Built-in ones and those of other packages come through the same entry points."""

import functools
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import TYPE_CHECKING, Any

from reportgen.core.errors import PlanError
from reportgen.suites.metric import Metric

if TYPE_CHECKING:
    from reportgen.suites.suite import Suite

SUITES, METRICS = "reportgen.suites", "reportgen.metrics"


@functools.cache
def _entry_points(group: str) -> dict[str, EntryPoint]:
    found = {point.name: point for point in entry_points(group=group)}
    # An editable install keeps the entry points that it was installed with.
    suites = [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]
    own = {SUITES: {name: f"{__name__}.{name}.suite:SUITE" for name in suites}, METRICS: {}}[group]
    return dict(sorted((found | {name: EntryPoint(name, value, group) for name, value in own.items()}).items()))


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:  # Another package's code may raise anything.
        raise PlanError(f"the plugin '{point.name}' ({point.value}) cannot be loaded: {error!r}") from error


def suite_names() -> list[str]:
    return list(_entry_points(SUITES))


def suite_named(name: str) -> "Suite":
    return _load(_entry_points(SUITES)[name])


def _metrics_in(place: Any) -> Iterator[Metric]:
    if not isinstance(place, ModuleType):
        yield from [place] * isinstance(place, Metric)
        return
    yield from (value for value in vars(place).values() if isinstance(value, Metric))
    for module in pkgutil.iter_modules(getattr(place, "__path__", []), f"{place.__name__}."):
        yield from _metrics_in(import_module(module.name))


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
