"""The `scm` command."""

COMMANDS = ()
