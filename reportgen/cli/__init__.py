"""The command line: parse, call, print, exit. Commands import what they need only when they run."""

from typing import Any

import click

from reportgen.cli import coverage, gallery, images, plans, reports, scm, study, synthesis, table
from reportgen.cli.messages import say, show_messages
from reportgen.core.text import plain_lines


class _Group(click.Group):
    """Turns the errors that users can cause into one line."""

    def invoke(self, context: click.Context) -> Any:
        from reportgen.core.errors import ReportgenError

        try:
            return super().invoke(context)
        except ReportgenError as error:
            message, status = str(error), error.exit_status
        except click.UsageError as error:
            error.message = plain_lines(error.message)  # type: ignore[misc]
            raise
        except BrokenPipeError:
            raise
        except OSError as error:
            place = error.filename2 or error.filename or "cannot write the report or the cache"  # A copy names two.
            message, status = f"{place}: {error.strerror or error}", 2
        except MemoryError:
            message, status = "out of memory; use fewer samples", 3
        except KeyboardInterrupt:
            message, status = "interrupted; the next run goes on from the finished work", 130
        say(f"Error: {message}", err=True)
        raise SystemExit(status)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="reportgen")
@click.option("--verbose", is_flag=True, help="Show the traceback of a suite that fails.")
def main(verbose: bool) -> None:
    """Judge generative image models and publish the evidence."""
    show_messages(verbose)


for _module in (plans, images, coverage, scm, gallery, synthesis, reports, table, study):
    for _command in _module.COMMANDS:
        main.add_command(_command)
