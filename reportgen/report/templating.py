"""The Jinja environment: built-in templates, a user's overrides, and escaping that cannot be forgotten."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from reportgen.core.errors import InputError
from reportgen.report import markdown, numbers

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout has them at its top level.
BUILT_IN = _PACKAGE / "_templates" if (_PACKAGE / "_templates").is_dir() else _PACKAGE.parent / "templates"


def _indented(text: Any, levels: int = 1) -> Markup:
    """Put a block inside a tab or an admonition."""
    return Markup(str(markdown.escape(text)).replace("\n", "\n" + "    " * levels))


class Templates:
    def __init__(self, overrides: Path | None = None, of_suites: Sequence[Path] = ()) -> None:
        self._folders = [folder for folder in (overrides, BUILT_IN, *of_suites) if folder]
        # Sandboxed, since a report under review brings its author's templates with it.
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader(self._folders),
            autoescape=True,
            finalize=markdown.escape,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.filters |= {
            "join": markdown.join,
            "number": numbers.number,
            "percent": numbers.percent,
            "nested": _indented,
        }
        self._environment.globals |= {"table": markdown.table, "markup": markdown.markup, "formula": markdown.formula}

    def render(self, name: str, /, **context: Any) -> str:
        try:
            return self._environment.get_template(name).render(context)
        except TemplateError as error:
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            raise InputError(f"the template {getattr(error, 'name', None) or name}{line}: {error.message}") from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            if self._folders[0] == BUILT_IN or not self._folders[0].is_dir():
                raise
            raise InputError(f"the template {name}: {error}") from error

    def exists(self, name: str) -> bool:
        return any((folder / name).is_file() for folder in self._folders)

    def asset(self, name: str) -> bytes:
        return next(folder / name for folder in self._folders if (folder / name).is_file()).read_bytes()
