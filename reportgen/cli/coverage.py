"""The `coverage` command."""

COMMANDS = ()
