"""Ruff's own fixes, one rule per attempt, the rule with the most first. It needs no model."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from improve.files import within
from improve.process import read_tail
from improve.recipe.schema import WorkerSpec
from improve.record.events import Iteration
from improve.text import count, listing, one_line
from improve.workers.base import Bill, Exhausted, Job, NotInstalled, Unavailable, Work
from improve.workers.runtime import oldest_python

# One fix can expose more findings of a rule that is done. This bounds two rules that undo each other.
_ROUNDS = 3
_OLDEST_TARGET = (3, 7)
_WORD = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;&|<>()'"\\])+"""
_CALL = re.compile(
    rf"(?:^|[;&|(\n])\s*(?P<program>(?:{_WORD} +)*?(?:[^\s;&|]*/)?ruff(?:@\S+)?) +check\b"
    rf"(?P<arguments>(?:(?: |\t|\\\n)+(?!\d*[<>]|#){_WORD})*)"
)
# Options of the measure command that say how to report or fix, which is for us to say.
_DROPPED = re.compile(
    r"(?:--(?:output-format|output-file|(?:extend-)?fixable)|-o)(?P<value>=.*)?"
    r"|(?P<flag>--(?:no-)?(?:fix|fix-only|unsafe-fixes|show-fixes)|--(?:statistics|diff|quiet|silent|exit-.*)|-[qse])"
)


def ruff_call(measure_command: str) -> str:
    """The measurement's own `ruff check`, with its rules and paths, as shell text."""
    if not (calls := list(_CALL.finditer(measure_command))):
        return "ruff check"
    call = calls[-1]  # an earlier one may count the files
    kept, words = [], iter(re.findall(_WORD, call["arguments"].replace("\\\n", " ")))
    for word in words:
        if (dropped := _DROPPED.fullmatch(word)) is None:
            kept.append(word)
        elif not dropped["flag"] and not dropped["value"]:
            next(words, None)
    return " ".join([call["program"], "check", *kept])


class Ruff:
    name = "ruff"
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec
        self._call: str | None = None

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def edit(self, job: Job) -> Work:
        findings = [finding for finding in self._findings(job) if self._in_scope(job, finding)]
        usable = ("safe", "unsafe") if self.spec.unsafe else ("safe",)
        fixable = [finding for finding in findings if _applicability(finding) in usable]
        sizes = Counter(finding["code"] for finding in fixable)
        if (rule := _choose(sizes, job.earlier)) is None:
            raise Exhausted(self._what_remains(findings, job.earlier))
        chosen = [finding for finding in fixable if finding["code"] == rule]
        # A rule with nothing to fix now stays on, for what this fix exposes: an import that it leaves unused.
        others = ",".join(sorted(sizes.keys() - {rule}))
        only = f"--unfixable {shlex.quote(others)}" if others else ""
        ended = job.untrusted.run(f"{self._call} --fix-only --show-fixes {only}", self.spec.timeout)
        unsafe = sum(_applicability(finding) == "unsafe" for finding in chosen)
        name = f" ({chosen[0]['name']})" if chosen[0].get("name") else ""
        files = count(len({finding["filename"] for finding in chosen}), "file")
        return Work(
            action=f"Fix {rule}{name} in {files}",
            output=read_tail(job.untrusted.stdout),
            crash=f"ruff {ended}" if ended.abnormal or ended.code > 1 else None,
            target=rule,
            notes=[f"Ruff marks {unsafe} of these fixes as unsafe: they may change behaviour."] if unsafe else [],
            trim_to_scope=True,
        )

    def _findings(self, job: Job) -> list[dict[str, Any]]:
        self._call = self._call or self._build_call(job)
        site = job.untrusted
        ended = site.run(f"{self._call} --no-fix --no-fix-only --output-format json", self.spec.timeout, split=True)
        said = one_line(read_tail(site.stderr), 200)
        if ended.code in (126, 127):
            raise NotInstalled(f"Ruff is not installed ({said}). Run `pip install ruff`.")
        try:
            return list(json.loads(site.stdout.read_bytes()))
        except ValueError:
            raise Unavailable(f"`{self._call}` {ended} without listing findings ({said}). Mend its settings.") from None

    def _build_call(self, job: Job) -> str:
        call = ruff_call(job.recipe.measure.command)
        # Ruff reads `requires-python` in pyproject.toml only, and else assumes a recent Python.
        if (oldest := oldest_python(job.site.folder, job.root)) and "--target-version" not in call:
            job.untrusted.run(f"{call} --show-settings", self.spec.timeout)
            if not re.search(r"^linter\.\w*target_version = (?!none|\{)", read_tail(job.untrusted.stdout), re.M):
                call += " --target-version py{}{}".format(*max(oldest, _OLDEST_TARGET))
        return f"{call} {'--unsafe-fixes' if self.spec.unsafe else '--no-unsafe-fixes'}"

    @staticmethod
    def _in_scope(job: Job, finding: dict[str, Any]) -> bool:
        path = within(job.site.folder / finding["filename"], job.root)
        return path is not None and job.scope.allows(path)

    def _what_remains(self, findings: list[dict[str, Any]], earlier: Sequence[Iteration]) -> str:
        if not findings:
            return "Ruff has nothing to fix within the scope."
        unsafe = 0 if self.spec.unsafe else sum(_applicability(finding) == "unsafe" for finding in findings)
        offer = f"`unsafe: true` on the worker would try {unsafe} more. " if unsafe else ""
        last_tries = {attempt.target: attempt for attempt in earlier}.values()
        if reverted := [f"{it.target} (improve show {it.iteration})" for it in last_tries if it.verdict == "revert"]:
            offer = f"Reverted: {listing(reverted)}. {offer}"
        return f"Ruff has no more fixes within the scope. {offer}The rest needs a person or an agent (--worker claude)."


def _choose(sizes: Counter[str], earlier: Sequence[Iteration]) -> str | None:
    """The rule to fix next.

    A fix can trade its finding for one of a rule that is still waiting (UP031 writes the `.format` call that
    UP032 reports), and so gain nothing. Such a rule gets a second chance at the end, if anything was kept since.
    """
    tried = Counter(attempt.target for attempt in earlier)
    reverted = {attempt.target: attempt for attempt in earlier if attempt.verdict == "revert"}
    last_keep = max((attempt.iteration for attempt in earlier if attempt.verdict == "keep"), default=0)
    ranked = sorted(sizes, key=lambda rule: (-sizes[rule], rule))
    for rule in ranked:
        if rule not in reverted and tried[rule] < _ROUNDS:
            return rule
    for rule in ranked:
        first = reverted.get(rule) if tried[rule] == 1 else None
        if first and first.outcome in ("regressed", "unchanged") and first.iteration < last_keep:
            return rule
    return None


def _applicability(finding: dict[str, Any]) -> str:
    return str((finding.get("fix") or {}).get("applicability", "")).lower()
