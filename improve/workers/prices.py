"""Works out what tokens cost. An unknown price is None, never zero.

List prices are those that the package genai-prices brings along. Its updater, which would download
newer ones, is never started. Importing it takes a fifth of a second, so that waits for a look-up.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

from improve.recipe.worker import Prices
from improve.workers.base import Bill

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, PriceCalculation, TieredPrices

# As in openrouter/openai/NAME and us.anthropic.NAME.
_PROVIDER = re.compile(r"^(.*/)?((\w+\.)?(anthropic|openai)\.)?")
# As in NAME-20251001, NAME-2026-04-23 and NAME-v1:0.
_RELEASE = re.compile(r"([-@]20\d\d-?\d\d-?\d\d)?(-v\d+:\d+)?$")
# As in NAME-preview-09-2025.
_VENDORS_ENDING = re.compile(r"(-(latest|preview|customtools|\d+))*")
# Nobody can run these for themselves, so the name alone says whose prices apply.
_CLOSED_MODEL = re.compile(r"claude-|gemini-|gpt-(?!oss)|o\d")


@dataclass(frozen=True)
class Tokens:
    """The tokens that one or more requests used, by how they are priced."""

    input: int = 0  # without the cached ones
    output: int = 0  # with reasoning
    cache_read: int = 0
    cache_write: int = 0
    model: str | None = None  # where an agent program names it
    # A long prompt has a surcharge. A sum over many requests does not show whether any was long.
    is_one_request: bool = False

    @property
    def sent(self) -> int:
        return self.input + self.cache_read + self.cache_write


def bill_for(
    tokens: Sequence[Tokens], model: str | None, override: Prices | None, url: str | None = None
) -> Bill:
    """Add up and price tokens. `model` is that of the tokens which name none."""
    costs = [_cost_of(it, it.model or model, override, url) for it in tokens]
    return Bill(
        cost_usd=None if None in costs else sum(cost for cost in costs if cost),
        input_tokens=sum(it.sent for it in tokens),
        output_tokens=sum(it.output for it in tokens),
    )


def has_price(model: str | None, override: Prices | None, url: str | None = None) -> bool:
    return _cost_of(Tokens(), model, override, url) is not None


def _cost_of(
    tokens: Tokens, model: str | None, override: Prices | None, url: str | None
) -> float | None:
    """The cost in US dollars."""
    prompt_size = tokens.sent if tokens.is_one_request else 0
    prices = override or _list_prices(model, url, prompt_size)
    if prices is None:
        return None
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input if prices.cache_write is None else prices.cache_write
    millionths = (
        tokens.input * prices.input
        + tokens.output * prices.output
        + tokens.cache_read * read
        + tokens.cache_write * write
    )
    return millionths / 1e6


def _list_prices(model: str | None, url: str | None, prompt_size: int) -> Prices | None:
    """The prices of the service at this URL, or else those of the model's own vendor."""
    if not model:
        return None
    found = _look_up(model, url) if url else None
    found = found or _look_up_by_name(model)
    if found is None:
        return None
    listed = found.model_price
    input_rate = _rate(listed.input_mtok, prompt_size)
    output_rate = _rate(listed.output_mtok, prompt_size)
    if input_rate is None or output_rate is None:  # genai-prices would count that as free
        return None
    return Prices(
        input=input_rate,
        output=output_rate,
        cache_read=_rate(listed.cache_read_mtok, prompt_size),
        cache_write=_rate(listed.cache_write_mtok, prompt_size),
    )


def _look_up_by_name(model: str) -> "PriceCalculation | None":
    name = _PROVIDER.sub("", model.strip().lower())
    if not _CLOSED_MODEL.match(name):
        return None
    undated = _RELEASE.sub("", name)
    # Gateways write claude-haiku-4.5 for claude-haiku-4-5.
    for spelling in (name, undated, undated.replace(".", "-")):
        found = _look_up(spelling, url=None)
        if found and _is_named(found.model, spelling):
            return found
    return None


def _look_up(model: str, url: str | None) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    try:
        return calc_price(Usage(), model, provider_api_url=url)
    except LookupError:
        return None


def _is_named(model: "ModelInfo", name: str) -> bool:
    """Whether this is the model's own name, and not one that only starts like it.

    genai-prices would take a local claude-haiku-4-5-distill-8b for Claude Haiku.
    """
    takes_any_ending = model.is_match(f"{name}-other")
    ending = name.removeprefix(model.id.removesuffix("-latest"))
    return not takes_any_ending or _VENDORS_ENDING.fullmatch(ending) is not None


def _rate(price: "Decimal | TieredPrices | None", prompt_size: int) -> float | None:
    """US dollars per million tokens, in a request with a prompt of this many tokens."""
    if price is None:
        return None
    if isinstance(price, Decimal):
        return float(price)
    reached = [tier.price for tier in price.tiers if prompt_size > tier.start]
    return float(reached[-1] if reached else price.base)
