"""The suites. Each is a folder with `settings.py`, `measure.py` and `figures.py`, and one page template."""

import pkgutil
from importlib import import_module
from types import ModuleType

from reportgen.suites.settings import SuiteSettings


def suite_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def suite_module(suite: str, part: str) -> ModuleType:
    return import_module(f"{__name__}.{suite}.{part}")


def settings_class(suite: str) -> type[SuiteSettings]:
    return suite_module(suite, "settings").Settings
