"""The plan's keys for a generator."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from reportgen.core.models import DISTINCT_SEEDS, OneOrMore, PlanModel
from reportgen.inputs.code import Code
from reportgen.inputs.sources import Source
from reportgen.networks.weights import HUB_ID

_SHORT_TYPES = {"fp32": "float32", "fp16": "float16", "half": "float16", "bf16": "bfloat16"}
_LONGEST_SIDE = 16_384
_OF_PIPELINES = ("revision", "lora", "dtype", "size", "negative_prompt")


class _Listable:
    """For the schema only: a list has become several candidates before a generator is validated."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        options = handler(core)["anyOf"]
        return {"anyOf": [*options, {"type": "array", "items": options[0]}]}


def _is_unset(value: Any) -> bool:
    """Such keys stay out of the recorded plan, so that it equals one that was locked before they existed."""
    return value in (None, [])


def _read_lora(value: Any, info: ValidationInfo) -> Source | str:
    """Text stands for a model on the hub. A mistyped path in a folder that exists is never sent there."""
    context = info.context or {}
    base = context.get("base") or Path.cwd()
    if isinstance(value, str) and re.fullmatch(rf"{HUB_ID}(/.+\.safetensors)?", value):
        owner, name = value.split("/")[:2]
        if not (base / owner).exists() and not name.endswith(".safetensors"):
            return value
    if isinstance(value, list | tuple | dict):
        raise ValueError("give one file, folder or model on the hub; its strength goes under 'lora_scale'")
    return Source.of(value, base, must_exist=not context.get("freezing"))


LoraChoice = Annotated[
    Source | str,
    PlainValidator(_read_lora, json_schema_input_type=str),
    PlainSerializer(lambda lora: lora if isinstance(lora, str) else lora.label),
]


class Generator(PlanModel):
    """A model to sample from, once for each seed. Lists of settings make a candidate of each combination."""

    model: str = Field("", pattern=f"^({HUB_ID})?$")
    """A diffusers pipeline on the Hugging Face hub, such as `google/ddpm-cifar10-32`."""
    revision: str | None = Field(None, pattern=r"^\w[\w./-]*$", exclude_if=_is_unset)
    """The branch, tag or commit of `model`."""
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
    """For a text-to-image pipeline; used in turn. Defaults to the section's."""
    negative_prompt: str | None = Field(None, exclude_if=_is_unset)
    """What guidance steers every picture away from."""
    class_labels: OneOrMore[Annotated[str, WithJsonSchema({"type": ["string", "integer"]})]] = Field(
        default_factory=list, exclude_if=_is_unset
    )
    """For a class-conditional model: numbers or names, used in turn. Defaults to all of a pipeline's classes."""
    lora: LoraChoice | None = Field(None, exclude_if=_is_unset)
    """A LoRA to apply: a safetensors file, its folder, or a model on the hub."""
    lora_scale: Annotated[float | None, _Listable()] = Field(None, exclude_if=_is_unset)
    """Its strength, or a list to sweep. Defaults to 1."""
    dtype: Literal["float32", "float16", "bfloat16"] | None = Field(None, exclude_if=_is_unset)
    """The type that the pipeline runs in. Defaults to `float32`."""
    size: Annotated[str | None, WithJsonSchema({"type": ["string", "integer", "null"]})] = Field(
        None, exclude_if=_is_unset
    )
    """The side of a square, or `WIDTHxHEIGHT`. Defaults to the pipeline's own."""
    guidance_scale: Annotated[float | None, _Listable()] = None
    """Passed to the pipeline. One, or a list to sweep."""
    batch_size: int = Field(16, ge=1)
    """Pictures drawn, and saved, at a time."""

    @field_validator("class_labels", mode="before")
    @classmethod
    def _plain_labels(cls, written: Any) -> Any:
        listed = written.tolist() if hasattr(written, "tolist") else written
        return list(listed) if isinstance(listed, range) else listed

    @field_validator("prompts")
    @classmethod
    def _no_file(cls, prompts: list[str]) -> list[str]:
        if len(prompts) == 1 and re.search(r"\.(txt|[ct]sv|jsonl?|parquet)$", prompts[0], re.IGNORECASE):
            raise ValueError(
                f"these are texts; give the file {prompts[0]} as the section's 'prompts', beside 'candidates'"
            )
        return prompts

    @field_validator("dtype", mode="before")
    @classmethod
    def _read_dtype(cls, written: Any) -> str:
        name = str(written).removeprefix("torch.")
        return _SHORT_TYPES.get(name, name)

    @field_validator("size", mode="before")
    @classmethod
    def _read_size(cls, written: Any) -> str:
        found = re.fullmatch(r"([1-9]\d*)(?:\s*[xX×]\s*([1-9]\d*))?", str(written).strip())
        if not found or max(map(int, filter(None, found.groups()))) > _LONGEST_SIDE:
            raise ValueError(f"write it like 512, or 768x512 for width and height, each up to {_LONGEST_SIDE:,}")
        return f"{found[1]}x{found[2] or found[1]}"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        self.require_one("model", "folder", "python")
        if self.python and (key := next((key for key in _OF_PIPELINES if getattr(self, key)), None)):
            raise ValueError(f"'{key}' is for a pipeline, and a 'python' generator is not given it")
        if self.revision and not self.model:
            raise ValueError("'revision' is for a 'model' on the hub")
        if self.lora_scale is not None and not self.lora:
            raise ValueError("'lora_scale' needs a 'lora'")
        return self

    @property
    def label(self) -> str:
        name = self.python.name if self.python else self.folder.stem if self.folder else self.model.partition("/")[2]
        lora = self.lora.split("/")[1] if isinstance(self.lora, str) else self.lora and self.lora.stem
        return name + (f"@{self.revision[:12]}" if self.revision else "") + (f" + {lora}" if lora else "")
