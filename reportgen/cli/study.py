"""The `study` command."""

import click

COMMANDS: tuple[click.Command, ...] = ()
