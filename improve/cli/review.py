"""`--interactive`: a person sees each change, and accepts or overrules its verdict."""

import signal
import sys

import click

from improve.cli.show import echo_patch
from improve.decide import Decision, Verdict
from improve.process.interrupts import Interrupted
from improve.record.events import Proposed
from improve.report.terminal import Terminal
from improve.runs.review import Reviewer

_MOST_LINES = 400
_ANSWERS: dict[str, Verdict] = {"k": "keep", "keep": "keep", "r": "revert", "revert": "revert"}


def reviewer(terminal: Terminal) -> Reviewer:
    def review(attempt: Proposed, patch: bytes, decision: Decision, verdict: Verdict) -> Verdict:
        terminal.pause()
        terminal.print("\n", (f"Attempt {attempt.iteration}: {attempt.action}", "bold"))
        lines = patch.split(b"\n")[:-1]
        echo_patch(b"".join(line + b"\n" for line in lines[:_MOST_LINES]), err=True)
        if len(lines) > _MOST_LINES:
            terminal.print(f"... the whole patch: improve show {attempt.iteration}")
        terminal.print(f"{decision.outcome}: {decision.reason}")
        return _ask(verdict)

    return review


def _ask(suggested: Verdict) -> Verdict:
    question = f"Suggested: {suggested}. Enter accepts, k keeps, r reverts, q quits: "
    while True:
        click.echo(question, nl=False, err=True)
        answer = sys.stdin.readline()
        if not sys.stdin.isatty():  # no terminal has echoed the newline
            click.echo(err=True)
        word = answer.strip().lower()
        if not answer or word in ("q", "quit"):
            raise Interrupted(signal.SIGINT)  # the attempt waits for a resume
        if not word:
            return suggested
        if word in _ANSWERS:
            return _ANSWERS[word]
