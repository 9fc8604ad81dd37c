import subprocess
import sys
from dataclasses import replace

import genai_prices
import pytest

from improve.recipe.worker import Prices
from improve.workers.prices import Tokens, bill_for, has_price

TOKENS = Tokens(input=1_000_000, output=100_000, cache_read=2_000_000, cache_write=400_000)
LOCAL = "http://localhost:11434/v1"


def cost(model, override=None, url=None, tokens=TOKENS):
    return bill_for([tokens], model, override, url).cost_usd


def test_each_kind_of_token_has_its_own_price():
    assert cost("claude-haiku-4-5") == pytest.approx(1 + 0.5 + 0.2 + 0.5)


@pytest.mark.parametrize("url", [None, LOCAL])
@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("openrouter/anthropic/claude-haiku-4.5", "claude-haiku-4-5"),
        ("openai/GPT-5.4-mini-2026-03-17", "gpt-5.4-mini"),
        ("gpt-5.1-codex", "gpt-5.1"),
        ("gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview"),
        ("models/gemini-3.5-flash", "gemini-3.5-flash"),
    ],
)
def test_a_dated_or_prefixed_name_finds_its_model(name, model, url):
    assert has_price(name, None, url)
    assert cost(name, url=url) == cost(model)


@pytest.mark.parametrize(
    "name", [None, "", "llama", "gpt-5.4-huge", "gpt-5.44", "claude-opus-5-99", "my-gpt-5.4"]
)
def test_another_name_has_no_price(name):
    assert not has_price(name, None)
    assert cost(name, tokens=Tokens()) is None


@pytest.mark.parametrize("url", [None, LOCAL])
@pytest.mark.parametrize(
    "name",
    ["gpt-oss-20b", "deepseek-chat", "claude-haiku-4-5-distill-8b", "gemini-3.8-flash-qwen:7b"],
)
def test_a_local_model_is_not_billed_as_its_namesake(name, url):
    assert genai_prices.calc_price(genai_prices.Usage(input_tokens=1000), name).total_price > 0
    assert cost(name, url=url) is None


def test_a_service_that_is_known_by_its_url_has_its_own_prices():
    assert cost("openai/gpt-oss-20b", url="https://api.groq.com/openai/v1") > 0


def test_a_model_that_is_listed_without_token_prices_is_not_free():
    assert cost("whisper-1", url="https://api.openai.com/v1") is None


def test_only_one_long_request_has_a_surcharge():
    short = cost("gpt-5.5", tokens=Tokens(input=1000, is_one_request=True))
    many = Tokens(input=500_000)
    assert cost("gpt-5.5", tokens=many) == pytest.approx(500 * short)
    assert cost("gpt-5.5", tokens=replace(many, is_one_request=True)) == pytest.approx(1000 * short)


@pytest.mark.parametrize("name", [None, "llama", "claude-haiku-4-5"])
def test_an_override_wins_and_its_cache_prices_default_to_input(name):
    assert cost(name, Prices(input=1, output=10)) == pytest.approx(1 + 1 + 2 + 0.4)
    assert cost(name, Prices(input=1, output=10, cache_read=0, cache_write=0)) == 2
    assert cost(name, Prices(input=0, output=0)) == 0


def test_the_list_is_loaded_only_for_a_look_up_which_needs_no_network():
    script = """
import sys, threading
from improve.recipe.worker import Prices
from improve.workers.prices import has_price

events = []
sys.addaudithook(lambda event, _: events.append(event))
assert has_price("gpt-5.5", Prices(input=1, output=1)) and not has_price(None, None)
assert "genai_prices" not in sys.modules
assert has_price("gpt-5.5", None)
assert threading.active_count() == 1 and not any(it.startswith("socket.") for it in events)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
