import pytest

from improve.recipe.worker import WorkerSpec
from improve.runs.spending_notes import spending_notes
from improve.workers import worker_for


def notes(name, model=None, max_cost=5):
    worker = worker_for(WorkerSpec(use=name, model=model), {})
    return spending_notes([WorkerSpec(use="auto")], [worker], max_cost)


@pytest.mark.parametrize(("name", "model"), [("claude", None), ("codex", "gpt-5.5")])
def test_a_cap_is_promised_where_the_price_is_known(name, model):
    assert notes(name, model) == [f"auto is {name}, which may spend up to $5.00."]


def test_an_agent_that_picks_its_model_gets_neither_a_promise_nor_a_denial():
    who, doubt = notes("codex")
    assert who == "auto is codex." and "max_cost ($5.00) holds only if" in doubt


def test_an_api_worker_without_a_price_is_told_how_to_get_one():
    who, denial = notes("openai", "homemade")
    assert who == "auto is openai." and "cannot be held" in denial and "`prices`" in denial


def test_a_cap_is_advised_only_where_it_would_hold():
    assert "--max-cost" in notes("claude", max_cost=None)[0]
    assert notes("codex", max_cost=None) == ["auto is codex, which may spend without a cap."]
