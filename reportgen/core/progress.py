"""Progress bars and warnings, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from reportgen.core.text import for_terminal, one_line


def _made_harmless(record: logging.LogRecord) -> bool:
    record.msg, record.args = for_terminal(record.getMessage()), ()
    return True


log = logging.getLogger("reportgen")
log.addFilter(_made_harmless)
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_EVERY_SECONDS = 30


def _logged(label: str, total: int | None) -> Callable[[int], None]:
    done, last = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last
        done += steps
        if time.monotonic() - last > _LOG_EVERY_SECONDS:
            last = time.monotonic()
            log.info("%s: %s", label, f"{done / total:.0%}" if total else f"{done:,} done")

    return advance


@contextmanager
def progress(label: str, total: int | None, *, counted: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar with a time estimate. Off a terminal, it logs a line now and then."""
    if not (console.is_terminal or console.is_jupyter):
        yield _logged(label, total)
        return
    count = MofNCompleteColumn() if counted else TaskProgressColumn()
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), count, TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(one_line(label), total=total)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def quiet(library: Any) -> Iterator[None]:
    """Silence diffusers or transformers inside the block, and give the caller's own settings back after."""
    settings = library.logging
    verbosity, had_bars = settings.get_verbosity(), settings.is_progress_bar_enabled()
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        settings.set_verbosity(verbosity)
        if had_bars:
            settings.enable_progress_bar()
