"""The running bill of one call, kept on disk so that it outlives an interrupt or a kill.

It is in the site's `stdout` file, because the loop deletes that before each call. A file of its own would be left
over from the previous call if the runner were killed just before this one began.
"""

import json
from dataclasses import asdict
from pathlib import Path

from improve.files import write_whole
from improve.process.site import STDOUT
from improve.recipe.schema import Prices
from improve.workers.api.chat import Usage
from improve.workers.base import Bill
from improve.workers.prices import cost_of


class Meter:
    def __init__(self, scratch: Path, model: str, prices: Prices | None) -> None:
        self._file, self._model, self._prices = scratch / STDOUT, model, prices
        self._usages: list[Usage] = []
        self.blind = False  # a reply came without token counts
        self._write(Bill(0, 0, 0))

    def add(self, usage: Usage | None) -> None:
        self._usages += [usage] if usage else []
        self.blind |= usage is None
        costs = [cost_of(self._model, self._prices, **asdict(usage)) for usage in self._usages]
        bill = Bill(
            None if None in costs else round(sum(filter(None, costs)), 9),
            sum(usage.input + usage.cache_read + usage.cache_write for usage in self._usages),
            sum(usage.output for usage in self._usages),
        )
        self._write(Bill() if self.blind else bill)

    def _write(self, bill: Bill) -> None:
        self.bill = bill
        write_whole(self._file, json.dumps(asdict(bill)))


def read_bill(scratch: Path) -> Bill:
    try:
        return Bill(**json.loads((scratch / STDOUT).read_bytes()))
    except FileNotFoundError:
        return Bill(0 if scratch.exists() else None)  # it never started, or all trace of it is gone
    except (ValueError, TypeError):
        return Bill()
