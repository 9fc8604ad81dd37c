"""The running bill of one call, kept on disk so that it outlives an interrupt or a kill.

It is in the site's `stdout` file, because the loop deletes that before each call. A file of its own would be left
over from the previous call if the runner were killed just before this one began.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path

from improve.files import write_whole
from improve.process.site import STDOUT
from improve.recipe.worker import Prices
from improve.workers.base import Bill
from improve.workers.prices import Tokens, bill_for


class Meter:
    def __init__(self, scratch: Path, model: str, prices: Prices | None) -> None:
        self._file, self._model, self._prices = scratch / STDOUT, model, prices
        self._tokens: list[Tokens] = []
        self.blind = False  # a reply came without token counts
        self._write(Bill(0, 0, 0))

    def add(self, tokens: Tokens | None) -> None:
        self._tokens += [tokens] if tokens else []
        self.blind |= tokens is None
        bill = bill_for(self._tokens, self._model, self._prices)
        self._write(
            Bill()
            if self.blind
            else replace(bill, cost_usd=bill.cost_usd and round(bill.cost_usd, 9))
        )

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
