"""Speaks OpenAI's Responses API, and chat completions to a server that lacks it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import openai

from improve.workers.api.chat import ChatReply, ChatSetup, ChatToolResult, RequestFailed
from improve.workers.api.openai_completions import CompletionsChat
from improve.workers.api.openai_responses import ResponsesChat
from improve.workers.http_errors import HttpCause, cause_of

_NOT_IMPLEMENTED = 501
_NO_SUCH_PATH = (200, 404, 405, _NOT_IMPLEMENTED)  # what servers answer to a path that they lack


class OpenAIChat:
    """A `Chat` that keeps to the first of the two APIs that brings a reply.

    Until then the conversation is only the prompt, which has the same form in both.
    """

    def __init__(self, setup: ChatSetup) -> None:
        self.client = openai.OpenAI(
            api_key=setup.keys["OPENAI_API_KEY"],
            organization=setup.env.get("OPENAI_ORG_ID"),
            project=setup.env.get("OPENAI_PROJECT_ID"),
            base_url=setup.base_url,
            max_retries=0,
        )
        self._completions = CompletionsChat(setup, self.client)
        self._api: ResponsesChat | CompletionsChat = self._completions
        if setup.api != "chat":
            self._api = ResponsesChat(setup, self.client)
        self._is_settled = setup.api is not None
        self.notes = self._completions.notes

    def send(self, messages: Sequence[dict[str, Any]], timeout: float) -> ChatReply:
        try:
            reply = self._api.send(messages, timeout)
        except RequestFailed as failure:
            if self._is_settled or not _may_lack_responses(failure):
                raise
            reply = self._send_as_chat(messages, timeout, failure)
        self._is_settled = True
        return reply

    def _send_as_chat(
        self, messages: Sequence[dict[str, Any]], timeout: float, refusal: RequestFailed
    ) -> ChatReply:
        try:
            reply = self._completions.send(messages, timeout)
        except RequestFailed as failure:
            if refusal.status in _NO_SUCH_PATH or refusal.message == failure.message:
                raise
            both = f"{failure.message}; the Responses API said: {refusal.message}"
            raise replace(failure, message=both) from None
        self._api = self._completions
        if refusal.status not in _NO_SUCH_PATH:
            self.notes.append(
                f"The Responses API answered {refusal.status}, so chat completions were used. "
                "`api: responses` shows the error, and `api: chat` skips the try."
            )
        return reply

    def answers(self, results: Sequence[ChatToolResult]) -> list[dict[str, Any]]:
        return self._api.answers(results)

    def close(self) -> None:
        self.client.close()


def _may_lack_responses(failure: RequestFailed) -> bool:
    """Whether the same request might succeed as a chat completion."""
    if failure.status == _NOT_IMPLEMENTED:
        return True
    if failure.status == 401:  # a restricted key may lack the scope api.responses.write
        return "responses" in failure.message.lower()
    cause = cause_of(failure.status, f"{failure.code} {failure.message}")
    return cause in (HttpCause.NO_MODEL, HttpCause.NO_ACCESS, HttpCause.OTHER)


connect = OpenAIChat
