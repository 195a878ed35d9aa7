"""Writes the bytecode of the files that standard input names. It runs none of them."""

import compileall
import sys

for line in sys.stdin.buffer.read().decode().splitlines():
    if line.endswith(".py"):
        compileall.compile_file(line, quiet=2)
