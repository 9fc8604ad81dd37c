"""Reading each agent's output. The samples are from the real programs and a scripted model."""

from datetime import datetime, timezone
from pathlib import Path

import pytest

from improve.process import Exit
from improve.recipe.backends import names_of
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.base import Bill
from improve.workers.failures import Busy, Unavailable, UsageLimit

AGENTS = names_of("agent")
OTHERS = [name for name in AGENTS if name != "claude"]
PRICES = {"input": 2, "output": 10, "cache_read": 1}
EXITS = {"aider": 0, ("gemini", "err-401"): 145, ("gemini", "err-429"): 173}


def agent_named(name, **options):
    return worker_for(WorkerSpec(use=name, **options), {})


def sample(name, case, swap=("", "")):
    """Standard output and standard error."""
    [path] = (Path(__file__).parent / "samples" / name).glob(f"{case}.*")
    text = path.read_text(encoding="utf-8")
    assert swap[0] in text
    return ("", text.replace(*swap)) if ".stderr" in path.name else (text.replace(*swap), "")


def work(name, case, swap=("", "")):
    agent = agent_named(name)
    stdout, stderr = sample(name, case, swap)
    code = 0 if case == "success" else EXITS.get((name, case), EXITS.get(name, 1))
    return agent.interpret(agent.program.read(stdout, stderr), Exit(code, 1), stderr)


@pytest.fixture
def bill(tmp_path):
    def of(name, case="success", swap=("", ""), **options):
        for file, text in zip(("stdout", "stderr"), sample(name, case, swap), strict=True):
            (tmp_path / file).write_text(text, encoding="utf-8")
        return agent_named(name, **options).bill(tmp_path)

    return of


@pytest.mark.parametrize("name", AGENTS)
def test_the_reply_is_the_action(name):
    done = work(name, "success")
    assert (done.action, done.crash, done.complaint) == ("Set x to 2.", None, None)


@pytest.mark.parametrize("name", AGENTS)
def test_a_refused_key_is_unavailable_and_a_rate_limit_is_busy(name):
    with pytest.raises(Unavailable, match=r"could not log in.*(API_KEY|auth login)"):
        work(name, "err-401")
    with pytest.raises(Busy):
        work(name, "err-429")


def test_an_overload_is_busy_and_a_turn_limit_is_a_complaint():
    with pytest.raises(Busy, match="503"):
        work("codex", "err-503")
    assert "max session turns" in work("gemini", "max-turns").complaint
    looped = ('"Set x to 2."', '"", "warnings": ["Loop detected"]')
    assert "Loop" in work("gemini", "success", looped).complaint


def test_an_empty_account_is_unavailable_but_a_rate_limit_that_mentions_billing_is_busy():
    with pytest.raises(Unavailable, match="Add credit"):
        work("opencode", "err-429", ("rate_limit_error", "insufficient_quota"))
    with pytest.raises(Busy):
        work(
            "gemini",
            "err-429",
            ("scripted rate_limit_error", "Check your plan and billing details"),
        )


@pytest.mark.parametrize(
    ("name", "swap"),
    [
        ("codex", ("exceeded retry limit,", "You've hit your usage limit. Try again in 2 hours.")),
        ("gemini", ("scripted rate_limit_error", "Your quota will reset after 1h59m60s.")),
        ("opencode", ('"content-length"', '"retry-after":"7200","content-length"')),
        ("aider", ("RateLimitError:", "RateLimitError: tokens per day. Try again in 2h0m0s.")),
    ],
)
def test_a_usage_limit_comes_with_its_reset(name, swap):
    with pytest.raises(UsageLimit) as raised:
        work(name, "err-429", swap)
    seconds = (raised.value.resets_at - datetime.now(timezone.utc)).total_seconds()
    assert 7100 < seconds <= 7200 and raised.value.edits_stand


def test_an_error_that_aiders_model_only_quotes_is_none():
    quoted = ("Set x", "litellm.RateLimitError: is handled.\nSet x")
    assert work("aider", "success", quoted).complaint is None


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    "stdout", ["", "null\n[1]\n", '{"type": "item.completed", "item": 3}', "{\n"]
)
def test_output_with_no_result_is_a_complaint(name, stdout):
    agent = agent_named(name)
    done = agent.interpret(agent.program.read(stdout, "oops"), Exit(1, 1), "oops")
    assert done.complaint.endswith("oops")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("claude", Bill(0.015, 3000, 150)),
        ("aider", Bill(0.003, 1000, 50)),
        ("codex", Bill(None, 2000, 100)),
        ("opencode", Bill(None, 2000, 100)),
    ],
)
def test_the_cost_is_the_programs_own_or_unknown(bill, name, expected):
    assert bill(name) == expected


@pytest.mark.parametrize(
    ("name", "swap", "cost", "sent"),
    [
        ("codex", ('"cached_input_tokens":0', '"cached_input_tokens":500'), 0.0045, 2000),
        ("gemini", ('"cached": 0', '"cached": 500'), 0.0045, 2000),
        ("opencode", ('"read":0', '"read":500'), 0.006, 3000),
        ("aider", ("sent,", "sent, 500 cache hit,"), 0.002, 1000),
    ],
)
def test_a_recipes_prices_apply_and_cached_tokens_count_once(bill, name, swap, cost, sent):
    used = bill(name, swap=swap, prices=PRICES)
    assert (used.cost_usd, used.input_tokens) == (pytest.approx(cost), sent)


def test_opencodes_steps_are_added_up(bill):
    assert bill("opencode", swap=('"cost":0', '"cost":0.25')).cost_usd == 0.5


@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "aider"])
def test_a_refused_first_request_is_free(bill, name):
    assert bill(name, "err-429") == Bill(0, 0, 0)


@pytest.mark.parametrize("name", OTHERS)
def test_a_cost_is_promised_only_with_a_price(name):
    assert not agent_named(name, model="unheard-of").reports_cost
    assert agent_named(name, model="unheard-of", prices=PRICES).reports_cost


@pytest.mark.parametrize("name", OTHERS)
def test_a_missing_program_exits_one_with_the_install_command(project, name):
    run = project.run({"use": name})
    assert (run.code, run.json["stop"], run.attempts) == (1, "error", [])
    assert agent_named(name).program.install in run.json["reason"]
