"""Keeps the bill of one call on disk, so that it outlives an interrupt or a kill.

It is in the site's `stdout` file, because the loop deletes that before each call. A file of its
own would be left over from the previous call, if the runner were killed just before this one began.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path

from improve.files import write_whole
from improve.process.site import STDOUT
from improve.recipe.worker import Prices
from improve.workers.base import Bill
from improve.workers.prices import Tokens, bill_for


class RunningBill:
    """Adds up the tokens of a call's replies, and saves the total after each."""

    def __init__(
        self, scratch: Path, model: str, prices: Prices | None, url: str | None = None
    ) -> None:
        self._file = scratch / STDOUT
        self._model = model
        self._prices = prices
        self._url = url
        self._tokens: list[Tokens] = []
        self.is_unknown = False  # a reply came without token counts
        self._write(Bill(0, 0, 0))

    def add(self, tokens: Tokens | None) -> None:
        if tokens is None or self.is_unknown:
            self.is_unknown = True
            self._write(Bill())
            return
        self._tokens.append(replace(tokens, is_one_request=True))
        bill = bill_for(self._tokens, self._model, self._prices, self._url)
        if bill.cost_usd:
            bill = replace(bill, cost_usd=round(bill.cost_usd, 9))
        self._write(bill)

    def _write(self, bill: Bill) -> None:
        self.total = bill
        write_whole(self._file, json.dumps(asdict(bill)))


def read_bill(scratch: Path) -> Bill:
    try:
        return Bill(**json.loads((scratch / STDOUT).read_bytes()))
    except FileNotFoundError:
        return Bill(0 if scratch.exists() else None)  # it never started, or all trace of it is gone
    except (ValueError, TypeError):
        return Bill()
