"""Starts commands, and sees to it that they end.

`Shell` runs a worker's or a recipe's commands, and `run_program` a program of our own choosing.
Only git, through GitPython, and our own children start elsewhere: those that mine transcripts,
answer an MCP call or finish a hook's work.
"""

from improve.process.program import run_program
from improve.process.shell import Exit, OutOfTime, Shell, read_tail
from improve.process.site import Site

__all__ = ["Exit", "OutOfTime", "Shell", "Site", "read_tail", "run_program"]
