"""`--interactive`: a person sees each change and the suggested verdict, and has the last word."""

import signal
import sys

import click

from improve.cli.show import echo_patch
from improve.decide import Decision, Verdict
from improve.process.interrupts import Interrupted
from improve.record.events import Proposed
from improve.report.terminal import Terminal
from improve.runs.loop import Reviewer

_MOST_LINES = 400
_ANSWERS: dict[str, Verdict] = {"k": "keep", "keep": "keep", "r": "revert", "revert": "revert"}


def reviewer(terminal: Terminal) -> Reviewer:
    def review(attempt: Proposed, patch: bytes, decision: Decision, verdict: Verdict) -> Verdict:
        terminal.pause()
        terminal.print("\n", (f"Attempt {attempt.iteration}: {attempt.action}", "bold"))
        lines = patch.split(b"\n")
        echo_patch(b"\n".join([*lines[:-1][:_MOST_LINES], b""]), err=True)
        if len(lines) > _MOST_LINES + 1:
            terminal.print(f"... the whole patch: improve show {attempt.iteration}")
        terminal.print(f"{decision.outcome}: {decision.reason}")
        while True:
            click.echo(
                f"Suggested: {verdict}. Enter accepts, k keeps, r reverts, q quits: ",
                nl=False,
                err=True,
            )
            answer = sys.stdin.readline()
            if not sys.stdin.isatty():
                click.echo(err=True)
            word = answer.strip().lower()
            if not answer or word in ("q", "quit"):
                raise Interrupted(signal.SIGINT)  # the attempt waits for a resume
            if not word:
                return verdict
            if word in _ANSWERS:
                return _ANSWERS[word]

    return review
