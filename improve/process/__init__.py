"""The only place that starts a command, and that sees to it that the command ends."""

from improve.process.program import run_program
from improve.process.shell import Exit, OutOfTime, Shell, read_tail
from improve.process.site import Site

__all__ = ["Exit", "OutOfTime", "Shell", "Site", "read_tail", "run_program"]
