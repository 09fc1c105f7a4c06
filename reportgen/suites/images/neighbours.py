"""The parameters of precision, recall, density and coverage."""

from pydantic import Field

from reportgen.core.models import PlanModel


class Neighbours(PlanModel):
    k: int = Field(ge=1, le=100)
    """A neighbourhood reaches this many nearest neighbours."""
    strict: bool = False
    """For precision and recall, a point on the edge of a neighbourhood lies outside it."""
    equal_sides: int | None = Field(None, ge=2)
    """Cut both sets to the size of the smaller, and to at most this many."""


DGM_EVAL = {"k": 5, "strict": True, "equal_sides": 10_000}
