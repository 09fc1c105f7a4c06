"""The `gallery` command."""

COMMANDS = ()
