"""What a suite is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from reportgen.core.results import Record
from reportgen.core.store import SavedSection
from reportgen.suites.metric import Metric
from reportgen.suites.settings import SuiteSettings

if TYPE_CHECKING:
    from reportgen.core.distributed import Team
    from reportgen.networks.weights import Weights
    from reportgen.suites.drawing import Chart
    from reportgen.suites.privacy import PrivateSet
    from reportgen.suites.recorder import Recorder
    from reportgen.suites.sweep_charts import Floor

S = TypeVar("S", bound=SuiteSettings)
E = TypeVar("E", bound=Record)


def lazy(module: str, function: str) -> Callable[..., Any]:
    """A function whose module is imported when it is called, so that rendering needs no torch, nor measuring charts."""
    return lambda *arguments: getattr(import_module(module), function)(*arguments)


def _nothing(*_: object) -> Any:
    return ()


@dataclass(frozen=True)
class Suite(Generic[S, E]):
    settings: type[S]
    evidence: type[E]
    """What its page needs beyond the measurements. It is saved as the section's `details`, so a new field needs a
    default."""
    metrics: Sequence[Metric]
    """The first ranks the candidates, unless the plan names another."""
    measure: Callable[[S, "Recorder"], E]
    draw: Callable[[SavedSection[E]], Iterable["Chart"]] = _nothing
    """The chart named `overview` also goes on the card. Where no candidate has pictures, the brief shows the one
    named `brief`, or else that one."""
    floor: Callable[[SavedSection[E]], "Floor | None"] = lambda _: None
    """What real data scores, for the charts of a sweep in which no candidate is real."""
    findings: Callable[[SavedSection[E]], object] = _nothing
    """What the page concludes from the evidence and the measurements. Templates print it as `findings`."""
    templates: Path | None = None
    """A folder that holds `suites/NAME.md.j2`. Without one, the page has the tables and the charts."""
    weights: Callable[[S], Iterable["Weights"]] = _nothing
    """Those of the networks that judge, for the lock."""
    open_sets: Callable[[S], object] = _nothing
    """Refuses its bad sets. A run calls this for every section before it measures any."""
    private_sets: Callable[[S], Iterable["PrivateSet"]] = _nothing
    """The pictures that no section may show."""
    share_work: Callable[[S, Sequence[int], str, "Team"], object] = _nothing
    """Under torchrun, fills the first process's cache. It gets the seeds and the device."""
