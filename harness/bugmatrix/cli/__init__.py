"""The command line: one module for each command, each ending in an exit code."""
