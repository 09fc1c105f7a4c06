"""Where a plan's baseline comes from."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic_core import core_schema

from reportgen.core.results import Baseline
from reportgen.core.store import RESULTS_FILE
from reportgen.inputs.file_lists import printable
from reportgen.inputs.sources import ELSEWHERE, public_route


@dataclass(frozen=True)
class BaselineReport:
    """An earlier report's folder, or what a finished report recorded of one."""

    label: str
    """Safe to publish."""
    folder: Path | None = None
    candidate: str = ""
    """The one that every candidate is held to, where the user chose it."""
    recorded: Mapping[str, Baseline] = field(default_factory=dict)
    """By section."""

    @classmethod
    def _validate(cls, value: Any, info: core_schema.ValidationInfo) -> Self:
        if isinstance(value, cls):
            return value
        if not isinstance(value, str | os.PathLike) or not str(value).strip():
            given = "nothing" if isinstance(value, str) else type(value).__name__
            raise ValueError(f"expected the path of a report folder, not {given}")
        written, separator, candidate = str(value).partition("::")
        base = (info.context or {}).get("base") or Path.cwd()
        folder = base / Path(written).expanduser()
        folder = folder.parent if folder.name == RESULTS_FILE else folder
        label = public_route(folder, base) or ELSEWHERE + folder.resolve().name
        return cls(printable(label + separator + candidate), folder, candidate)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls._validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda report: report.label),
        )
