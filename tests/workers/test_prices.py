import pytest

from improve.recipe.worker import Prices
from improve.workers.prices import cost_of, has_price

TOKENS = {"input": 1_000_000, "output": 100_000, "cache_read": 2_000_000, "cache_write": 400_000}


def test_each_kind_of_token_has_its_own_price():
    assert cost_of("claude-haiku-4-5", None, **TOKENS) == pytest.approx(1 + 0.5 + 0.2 + 0.5)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("openrouter/anthropic/claude-haiku-4.5", "claude-haiku-4-5"),
        ("openai/GPT-5.4-mini-2026-03-17", "gpt-5.4-mini"),
        ("models/gemini-3.5-flash", "gemini-3.5-flash"),
    ],
)
def test_a_dated_or_prefixed_name_finds_its_model(name, model):
    assert has_price(name, None)
    assert cost_of(name, None, **TOKENS) == cost_of(model, None, **TOKENS)


@pytest.mark.parametrize(
    "name", [None, "", "llama", "gpt-5.4-huge", "gpt-5.44", "claude-opus-5-99", "my-gpt-5.4"]
)
def test_another_name_has_no_price(name):
    assert not has_price(name, None)
    assert cost_of(name, None, input=0, output=0) is None


@pytest.mark.parametrize("name", [None, "llama", "claude-haiku-4-5"])
def test_an_override_wins_and_its_cache_prices_default_to_input(name):
    assert cost_of(name, Prices(input=1, output=10), **TOKENS) == pytest.approx(1 + 1 + 2 + 0.4)
    assert cost_of(name, Prices(input=1, output=10, cache_read=0, cache_write=0), **TOKENS) == 2
    assert cost_of(name, Prices(input=0, output=0), **TOKENS) == 0
