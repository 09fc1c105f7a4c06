"""What a metric is, and what it returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar, cast

from reportgen.core.models import PlanModel
from reportgen.core.results import About

C = TypeVar("C")


@dataclass(frozen=True)
class Score:
    """One draw's value. The other fields are those of a `Measurement`."""

    value: float
    n: int
    count: int | None = None
    total: int | None = None
    independent: bool = True
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    variance_slope: float | None = None
    spread: float | None = None
    left_out: int = 0
    unseen: str | None = None
    smaller_side: int | None = None
    per_sample: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Columns for the table of samples, by heading."""
    clusters: float | None = None
    units: str | None = None
    blocks: Sequence[float] = ()
    sketch: Sequence[str] = ()

    @classmethod
    def share(cls, count: int, n: int, total: int | None = None, **fields: Any) -> "Self | Undefined":
        """`count` out of `n`, or out of `total` where the share is not one of the candidate's own samples."""
        if not (total := total or n):
            return Undefined("the set is empty")
        return cls(int(count) / total, n, int(count), total, **fields)


@dataclass(frozen=True)
class Undefined:
    reason: str
    n: int = 0


Result = Score | Undefined


@dataclass(frozen=True)
class Metric(Generic[C]):
    """`compute` gets the suite's context: one draw of one candidate, with the passes that its metrics share."""

    key: str
    about: About
    compute: Callable[[C], Result] | Callable[[C, Any], Result]
    needs: Collection[str] = ()
    """Keys of the plan that must be set, such as `training`. The images suite also knows `pictures`, `features`, and
    an encoder's `logits`, `spatial` and `text`."""
    least_samples: int = 0
    """With fewer readable samples, it is undefined."""
    parameters: PlanModel | None = None
    """The defaults of what a plan may set for it. `compute` then gets them as a second argument."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The protocols that measure it by default, with the parameters that each gives it."""
    is_default: bool = True
    cacheable: bool = True
    position: int = 1000
    """Orders the metrics of different files in tables."""

    def score(self, context: C, parameters: PlanModel | None = None) -> Result:
        compute = cast(Callable[..., Result], self.compute)
        return compute(context, parameters or self.parameters) if self.parameters else compute(context)
