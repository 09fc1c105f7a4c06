"""The plan's keys for a generator."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, GetJsonSchemaHandler, PositiveInt, model_validator

from reportgen.core.models import DISTINCT_SEEDS, OneOrMore, PlanModel
from reportgen.inputs.code import Code
from reportgen.inputs.sources import Source
from reportgen.networks.weights import HUB_ID


class _Listable:
    """For the schema only: a list has become several candidates before a generator is validated."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        options = handler(core)["anyOf"]
        return {"anyOf": [*options, {"type": "array", "items": options[0]}]}


class Generator(PlanModel):
    """A model to sample from, once for each seed. Lists of settings make a candidate of each combination."""

    model: str = Field("", pattern=f"^({HUB_ID})?$")
    """A diffusers pipeline on the Hugging Face hub, such as `google/ddpm-cifar10-32`."""
    folder: Source | None = None
    """A diffusers pipeline saved on this machine."""
    python: Code | None = None
    """A function of `(count, seed)` that returns that many pictures, as `file.py:function`."""
    count: int = Field(ge=1, le=10_000_000)
    """Pictures for each seed."""
    seeds: Annotated[OneOrMore[Annotated[int, Field(ge=0)]], DISTINCT_SEEDS] = Field(default_factory=list)
    """Defaults to the plan's seeds."""
    scheduler: Annotated[Literal["ddim", "ddpm", "pndm", "dpm-solver", "euler", "unipc"] | None, _Listable()] = None
    """One, or a list to sweep. Defaults to the pipeline's own."""
    steps: Annotated[PositiveInt | None, _Listable()] = None
    """Denoising steps, or a list to sweep. Defaults to the pipeline's own."""
    prompts: OneOrMore[str] = Field(default_factory=list)
    """For a text-to-image pipeline; used in turn."""
    guidance_scale: Annotated[float | None, _Listable()] = None
    """Passed to the pipeline. One, or a list to sweep."""
    batch_size: int = Field(16, ge=1)
    """Pictures drawn, and saved, at a time."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.require_one("model", "folder", "python")
        return self

    @property
    def label(self) -> str:
        return self.python.name if self.python else self.folder.stem if self.folder else self.model.partition("/")[2]
