"""Starts commands, and sees to it that they end.

`Shell` runs a worker's or a recipe's commands, and `run_program` a program of our own choosing.
Two kinds of process start elsewhere: git, through GitPython, and the children that mine
transcripts.
"""

from improve.process.program import run_program
from improve.process.shell import Exit, OutOfTime, Shell, read_tail
from improve.process.site import Site

__all__ = ["Exit", "OutOfTime", "Shell", "Site", "read_tail", "run_program"]
