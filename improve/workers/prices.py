"""Works out what tokens cost. An unknown price is None, never zero."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from improve.recipe.worker import Prices
from improve.text import decode
from improve.workers.base import Bill

# As in openrouter/openai/NAME and us.anthropic.NAME.
_PROVIDER = re.compile(r"^(.*/)?((\w+\.)?(anthropic|openai)\.)?")
# As in NAME-20251001, NAME-2026-04-23 and NAME-v1:0.
_RELEASE = re.compile(r"([-@]20\d\d-?\d\d-?\d\d)?(-v\d+:\d+)?$")


@dataclass(frozen=True)
class Tokens:
    """The tokens that one or more requests used, by how they are priced."""

    input: int = 0  # without the cached ones
    output: int = 0  # with reasoning
    cache_read: int = 0
    cache_write: int = 0
    model: str | None = None  # where an agent program names it


def bill_for(tokens: Sequence[Tokens], model: str | None, override: Prices | None) -> Bill:
    """Add up and price tokens. `model` is that of the tokens which name none."""
    costs = [
        cost_of(
            it.model or model,
            override,
            input=it.input,
            output=it.output,
            cache_read=it.cache_read,
            cache_write=it.cache_write,
        )
        for it in tokens
    ]
    return Bill(
        cost_usd=None if None in costs else sum(cost for cost in costs if cost),
        input_tokens=sum(it.input + it.cache_read + it.cache_write for it in tokens),
        output_tokens=sum(it.output for it in tokens),
    )


def cost_of(
    model: str | None,
    override: Prices | None,
    *,
    input: int,
    output: int,
    cache_read: int = 0,
    cache_write: int = 0,
) -> float | None:
    """The cost in US dollars. `input` excludes tokens read from the cache or written to it."""
    prices = _prices(model, override)
    if prices is None:
        return None
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    millionths = (
        input * prices.input + output * prices.output + cache_read * read + cache_write * write
    )
    return millionths / 1e6


def has_price(model: str | None, override: Prices | None) -> bool:
    return _prices(model, override) is not None


def _prices(model: str | None, override: Prices | None) -> Prices | None:
    return override or _table().get(_plain_name(model or ""))


def _plain_name(model: str) -> str:
    """A model's name without its provider and release, in one spelling."""
    name = _PROVIDER.sub("", model.strip().lower())
    name = _RELEASE.sub("", name)
    return name.replace(".", "-")  # gateways write claude-haiku-4.5 for claude-haiku-4-5


@cache
def _table() -> dict[str, Prices]:
    rows = yaml.safe_load(decode(Path(__file__).with_suffix(".yaml").read_bytes()))
    return {_plain_name(model): Prices.model_validate(row) for model, row in rows.items()}
