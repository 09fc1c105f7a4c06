"""The base class of everything that users type into a plan."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler, model_validator

T = TypeVar("T")


def as_list(value: Any) -> Any:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


class _BracketsOptional:
    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        as_list = handler(core)
        return {"anyOf": [as_list, as_list["items"]]}


OneOrMore = Annotated[list[T], BeforeValidator(as_list), _BracketsOptional()]
"""A list, where a single item may be written without brackets."""


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, and repeating a draw is no replicate")
    return seeds


DISTINCT_SEEDS = AfterValidator(_distinct)


def plain_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def annotation_parts(annotation: Any) -> Iterator[Any]:
    """The annotation and everything nested in it."""
    yield annotation
    for argument in get_args(annotation):
        yield from annotation_parts(argument)


class PlanModel(BaseModel):
    """Refuses unknown keys, and forgives letter case in keys and in fixed choices."""

    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """Turn a value written without keys into a mapping. Models with a short form override this."""
        return value

    def require_one(self, *keys: str) -> None:
        if sum(bool(getattr(self, key)) for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        if cls.from_shorthand("text") != "text":
            handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
        return schema

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, value: Any) -> Any:
        if not isinstance(value, Mapping | cls):
            value = cls.from_shorthand(value)
        if not isinstance(value, Mapping):
            return value
        normal: dict[str, Any] = {}
        for written, item in value.items():
            key = plain_key(written)
            if key in normal:
                raise ValueError(f"the key '{key}' is given twice")
            field = cls.model_fields.get(key)
            is_choice = field and any(get_origin(part) is Literal for part in annotation_parts(field.annotation))
            normal[key] = _lower_case(item) if is_choice else item
        # `gates:` with nothing after it means the same as leaving the key out.
        return {key: item for key, item in normal.items() if item is not None or key not in cls.model_fields}


def _lower_case(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_lower_case(item) for item in value]
    return value.strip().lower() if isinstance(value, str) else value
