"""The only place that starts a worker's or a recipe's command."""

from improve.process.shell import Exit, OutOfTime, Shell, read_tail
from improve.process.site import Site

__all__ = ["Exit", "OutOfTime", "Shell", "Site", "read_tail"]
