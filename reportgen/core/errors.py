"""The errors that users see as one message."""

import difflib
import re
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from reportgen.core.text import for_terminal


class ReportgenError(Exception):
    """A problem whose message is the whole story."""

    exit_status = 2

    def __str__(self) -> str:
        return for_terminal(super().__str__())


class PlanError(ReportgenError):
    """The plan, or the flags that stand for it, is wrong."""


class InputError(ReportgenError):
    """A file, folder, array or device cannot be used."""


class SuiteError(ReportgenError):
    """Measuring failed and left nothing to report."""

    exit_status = 3


def suggest(word: str, known: Iterable[str]) -> str:
    """End a message about an unknown word with the closest known one, or else the choices."""
    choices = list(known)
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices)}"


def too_new(subject: object, schema: int, newest: int) -> str:
    return f"{subject} has schema {schema}, and this reportgen reads up to {newest}; upgrade it"


def import_optional(package: str, purpose: str) -> ModuleType:
    try:
        return import_module(package)
    except ImportError as error:
        name = package.partition(".")[0]
        raise InputError(f"{purpose} needs the {name} package: pip install {name}") from error


_FOLDERS = re.compile(r"(?<![\w.:/)])(?:[A-Za-z]:)?[/\\](?:[^/\\'\"\n]+[/\\])+")


def without_folders(text: str) -> str:
    """Cut absolute paths down to file names, for messages that go into a report."""
    return _FOLDERS.sub("", text)
