"""What commands print, and log messages above any progress bar."""

import io
import logging
import sys

import click

from reportgen.core.text import for_terminal, plain_lines


def say(message: object, *, err: bool = False) -> None:
    click.echo(for_terminal(str(message)), err=err)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from reportgen.core.progress import console

        is_warning = record.levelno >= logging.WARNING
        prefix = f"{record.levelname.capitalize()}: " if is_warning else ""
        console.print(prefix + plain_lines(self.format(record)), style="yellow" if is_warning else "dim")


def show_messages(verbose: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot hold signs such as ≥.
        sys.stdout.reconfigure(errors="replace")
    logger = logging.getLogger("reportgen")
    logger.handlers = [_Handler()]
    logging.getLogger("mkdocs").handlers = logger.handlers  # It quotes links from a report's notes.
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
