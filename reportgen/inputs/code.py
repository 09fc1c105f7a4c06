"""Python functions that a plan names. They run only with the user's consent."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from pydantic_core import core_schema

from reportgen.core.errors import InputError


@dataclass(frozen=True)
class Code:
    """A callable, or one named as `file.py:function` or `package.module:function`."""

    label: str
    target: Callable[..., Any] | Path | str

    @property
    def name(self) -> str:
        return self.label.rpartition(":")[2]

    @property
    def identity(self) -> str:
        """Tells it from a function of the same name in another file, or from another lambda."""
        if not callable(self.target):
            return f"{self.target.resolve() if isinstance(self.target, Path) else self.target}:{self.name}"
        named = self.target if hasattr(self.target, "__qualname__") else type(self.target)
        code = getattr(named, "__code__", None)
        place = code.co_filename if code else named.__module__
        return f"{place}:{named.__qualname__}" + (f":{code.co_firstlineno}" if code and self.name == "lambda" else "")

    def load(self) -> Callable[..., Any]:
        if callable(self.target):
            return self.target
        try:
            is_file = isinstance(self.target, Path)
            names = runpy.run_path(str(self.target)) if is_file else vars(import_module(str(self.target)))
        except Exception as error:  # The user's code may raise anything.
            raise InputError(f"{self.label} cannot be loaded: {type(error).__name__}: {error}") from error
        if not callable(names.get(self.name)):
            raise InputError(f"{self.label}: there is no function named '{self.name}'")
        return names[self.name]

    @classmethod
    def of(cls, value: Any, info: core_schema.ValidationInfo) -> Self:
        if callable(value):
            return cls(getattr(value, "__name__", type(value).__name__).strip("<>"), value)
        place, _, name = str(value).rpartition(":")
        context = info.context or {}
        if not place or not name.isidentifier():
            raise ValueError(f"write '{value}' as file.py:function or package.module:function")
        if not context.get("allow_code"):
            raise ValueError(
                f"'{value}' is Python code, which can do anything that you can; pass --allow-code to run it"
            )
        if not place.endswith(".py"):
            return cls(f"{place}:{name}", place)
        path = context.get("base", Path.cwd()) / place
        if not path.is_file():
            raise ValueError(f"'{place}' does not exist")
        return cls(f"{path.name if Path(place).is_absolute() else place}:{name}", path)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            cls.of,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda code: code.label),
        )
