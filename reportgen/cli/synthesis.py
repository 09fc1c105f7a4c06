"""The `synthesis` command."""

COMMANDS = ()
