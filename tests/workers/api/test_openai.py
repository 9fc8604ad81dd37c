"""OpenAI's two APIs, through the real SDK, against the scripted server."""

import pytest

from improve.process import Shell, Site
from improve.recipe.worker import WorkerSpec
from improve.workers.api import create, requests
from improve.workers.base import Bill, Question
from improve.workers.failures import NoAnswer, Unavailable
from tests.support.model import Call, Error, Model, Raw, Reply, Usage

RESPONSES, CHAT = "/v1/responses", "/v1/chat/completions"
READ = Call("read", path="score")
PRICES = {"input": 10, "output": 100, "cache_read": 1}


def spec(model, **options):
    return {"use": "openai", "base_url": f"{model.url}/v1", "prices": PRICES} | options


class Asker:
    """Asks the worker one question, and keeps the requests and the bill."""

    def __init__(self, folder):
        self.root = folder / "project"
        self.root.mkdir()
        (self.root / "score").write_text("10\n")
        (self.root / "long").write_text("one two three four five six seven eight\n" * 400)
        self.scratch = folder / "scratch"

    def __call__(self, *script, text="Is it ten?", **options):
        with Model(script) as model, Shell() as shell:
            self.sent = model.requests
            worker = create(WorkerSpec(**spec(model, **options)))
            site = Site(shell, self.root, {}, self.scratch)
            answer = worker.ask(Question(site, self.root, text, {}))
            self.bill = worker.bill(self.scratch)
        return answer

    @property
    def paths(self):
        return [request.path for request in self.sent]


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.setattr(requests, "WAITS", (0, 0, 0))
    return Asker(tmp_path)


def message(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


@pytest.mark.parametrize(
    "reasoning",
    [{"encrypted_content": "sealed"}, {"content": [{"type": "reasoning_text", "text": "Hm"}]}],
)
def test_nothing_is_stored_and_reasoning_is_sent_back_with_its_call(ask, reasoning):
    assert ask(Reply(READ, reasoning=reasoning), "true") == "true"
    first, second = ask.sent
    assert ask.paths == [RESPONSES, RESPONSES]
    assert first.body["include"] == ["reasoning.encrypted_content"]
    assert {tool["strict"] for tool in first.body["tools"]} == {False}
    assert second.body["store"] is False and "previous_response_id" not in second.body
    _, thought, call, result = second.messages
    assert reasoning.items() <= thought.items()
    assert (call["id"], result["call_id"]) == ("fc_1_0", call["call_id"])
    assert result["output"] == "1\t10"


def test_a_model_that_has_no_reasoning_to_hand_out_is_sent_none(ask):
    refusal = Error(400, message="Encrypted content is not supported with this model.")
    ask(refusal, Reply(READ, reasoning={}), "true")
    assert ask.paths == [RESPONSES] * 3 and "include" not in ask.sent[-1].body
    _, call, _ = ask.sent[-1].messages
    assert call["type"] == "function_call" and "id" not in call


def test_the_answer_leaves_out_the_models_remarks(ask):
    output = [message("Let me see.", phase="commentary"), message("true", phase="final_answer")]
    assert ask(Raw({"status": "completed", "output": output})) == "true"
    assert ask.bill == Bill()


def test_a_refusal_is_no_answer(ask):
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    with pytest.raises(NoAnswer, match="refused"):
        ask(Raw({"status": "completed", "output": [refusal]}))


@pytest.mark.parametrize(
    "failure",
    [
        Error(429),
        Error(503),
        Raw({"status": "failed", "output": [], "error": {"code": "server_error", "message": ""}}),
    ],
)
def test_a_busy_server_is_asked_again_in_the_same_api(ask, failure):
    assert ask(failure, "true") == "true"
    assert ask.paths == [RESPONSES, RESPONSES]


@pytest.mark.parametrize(
    "failure",
    [
        *map(Error, [400, 403, 404, 405, 422, 501]),
        Error(401, message="Missing scopes: api.responses.write"),
        Raw({"error": "Unexpected endpoint or method"}),
        Raw("a web page"),
    ],
)
def test_a_server_without_the_responses_api_gets_chat_completions(ask, failure):
    assert ask(failure, READ, "true") == "true"
    assert ask.paths == [RESPONSES, CHAT, CHAT]
    assert ask.sent[-1].results[0].text == "1\t10"
    assert ask.bill == Bill(0.03, 2000, 100)


def test_a_conversation_never_changes_its_api(ask):
    with pytest.raises(NoAnswer, match="a request failed"):
        ask(READ, Error(400))
    assert ask.paths == [RESPONSES, RESPONSES]


def test_the_recipe_can_name_the_api(ask):
    ask("true", api="chat")
    assert ask.paths == [CHAT]
    with pytest.raises(Unavailable):
        ask(Error(404), api="responses")
    assert ask.paths == [RESPONSES]


def test_when_both_apis_refuse_both_reasons_are_given(ask):
    with pytest.raises(Unavailable, match="second; the Responses API said: first"):
        ask(Error(400, message="first"), Error(400, message="second"))


def test_chat_completions_mend_cut_and_malformed_replies_and_price_the_cache(ask):
    cached = Reply("true", usage=Usage(input=0, output=0, cache_read=5000))
    ask(Reply(READ, stop="length"), Call.raw("read", '{"path": "sc'), cached, api="chat")
    assert "cut off" in ask.sent[1].text and not ask.sent[1].results
    assert "not a JSON object" in ask.sent[2].text and '"sc' not in str(ask.sent[2].body)
    assert ask.bill.cost_usd == 0.035


def test_a_model_that_needs_the_responses_api_is_named_as_such(ask):
    with pytest.raises(Unavailable, match="takes tools only through the Responses API"):
        ask(Error(404), Error(400, message="Function tools with reasoning_effort are refused"))
    assert [request.body.get("reasoning_effort") for request in ask.sent] == [None, None, "none"]


def within_context(size, step):
    """Counts a token for three characters, and keeps only as many as fit."""
    return lambda request: Reply(step, usage=Usage(input=min(size, len(request.text) // 3)))


@pytest.mark.parametrize("api", ["responses", "chat"])
@pytest.mark.parametrize(
    ("text", "steps"),
    [("word " * 5000, ["true"]), ("Is it long?", [*[Call("read", path="long")] * 2, "true"])],
    ids=["prompt", "results"],
)
def test_an_answer_to_a_silently_truncated_question_is_void(ask, api, text, steps):
    assert ask(*(within_context(65536, step) for step in steps), text=text, api=api) == "true"
    with pytest.raises(NoAnswer, match=r"read only 4,096 of at least .*OLLAMA_CONTEXT_LENGTH"):
        ask(*(within_context(4096, step) for step in steps), text=text, api=api)


def test_a_count_of_zero_or_a_cleared_context_is_no_truncation(ask):
    assert ask(Reply("true", usage=Usage(input=0)), text="word " * 5000) == "true"
    large = Reply(READ, usage=Usage(input=9000))
    assert ask(large, Error(400, message="prompt is too long"), "true") == "true"


def test_the_report_names_a_fallback_and_a_small_context(project):
    project.commit({"long": "one two three four five six seven eight\n" * 400})
    script = [
        Error(400),
        Error(400, message="Function tools with reasoning_effort are not supported"),
        Reply(Call("read", path="long"), Call("write", path="score", text="20\n")),
        "Win",
    ]
    with Model(script) as model:
        outcome = project.run(spec(model), max_iterations=1)
    assert outcome.column("verdict") == ["keep"]
    for note in ("chat completions were used", "without reasoning", "context seems too small"):
        assert note in outcome.stdout
