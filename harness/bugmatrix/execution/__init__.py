"""The cells to run or skip, scheduled over workers."""

from bugmatrix.execution.machine import Machine
from bugmatrix.execution.planning import Settings
from bugmatrix.execution.runner import IncompleteError, Runner

__all__ = ["IncompleteError", "Machine", "Runner", "Settings"]
