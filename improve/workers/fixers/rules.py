"""A linter's own fixes, one rule per attempt or in batches, the rule with the most first."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from improve.files import within
from improve.recipe.worker import WorkerSpec
from improve.record.events import Iteration
from improve.text import count, listing
from improve.workers.base import Bill, Exhausted, Job, Work
from improve.workers.fixers import batch

THE_REST = "The rest needs a person or an agent (--worker claude)."
# One fix can expose more findings of a rule that is done. This bounds two rules that undo each other.
_ROUNDS = 3


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Finding:
    rule: str
    file: Path
    fix: str  # "safe" or "unsafe"; anything else means that there is none
    title: str = ""
    metric: str | None = (
        None  # the count that it is in, for a tool with several: "errors", "warnings" or "infos"
    )
    edit: Edit | None = None  # for a tool that cannot be told to fix one rule


@dataclass(frozen=True)
class Fixed:
    output: str
    crash: str | None = None


class RuleFixer(ABC):
    name: str
    tool: str  # as its makers write it
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec

    @abstractmethod
    def findings(self, job: Job) -> list[Finding]:
        """All that the measurement's call reports. Raises `Unavailable` if the tool cannot say."""

    @abstractmethod
    def fix(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        """Fix the chosen findings, of one rule or several, and what that exposes. The other fixable ones must wait."""

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def edit(self, job: Job) -> Work:
        findings = self.in_scope(job)
        usable = ("safe", "unsafe") if self.spec.unsafe else ("safe",)
        fixable = [finding for finding in findings if finding.fix in usable]
        if not (rules := self._next([f for f in fixable if _counts(f, job)], job.earlier)):
            raise Exhausted(
                self._what_remains([f for f in findings if _counts(f, job)], job.earlier)
            )
        chosen = [finding for finding in fixable if finding.rule in rules]
        fixed = self.fix(job, chosen, fixable)
        title = f" ({chosen[0].title})" if chosen[0].title else ""
        what = f"{len(rules)} rules ({listing(rules)})" if rules[1:] else rules[0] + title
        return Work(
            action=f"Fix {what} in {count(len({finding.file for finding in chosen}), 'file')}",
            output=f"Rules: {', '.join(rules)}\n" * bool(rules[1:]) + fixed.output,
            crash=fixed.crash,
            target=batch.target_of(rules),
            notes=self._notes(chosen, rules),
            trim_to_scope=True,
        )

    def _next(self, fixable: list[Finding], earlier: Sequence[Iteration]) -> list[str]:
        sizes = Counter(finding.rule for finding in fixable)
        ranked = sorted(sizes, key=lambda rule: (-sizes[rule], rule))
        if self.spec.batch:
            unsafe = {finding.rule for finding in fixable if finding.fix == "unsafe"}
            if rules := batch.next_batch(ranked, unsafe, earlier, _ROUNDS):
                return rules
            aside = batch.set_aside(earlier)
            ranked = [rule for rule in ranked if rule in aside]
        return [rule] if (rule := _choose(ranked, earlier)) else []

    def _notes(self, chosen: list[Finding], rules: list[str]) -> list[str]:
        if not (unsafe := Counter(finding.rule for finding in chosen if finding.fix == "unsafe")):
            return []
        which = f" ({listing([rule for rule, _ in unsafe.most_common()], 8)})" if rules[1:] else ""
        return [
            f"{self.tool} marks {unsafe.total()} of these fixes as unsafe{which}: they may change behaviour."
        ]

    def in_scope(self, job: Job) -> list[Finding]:
        findings = self.findings(job)
        files = {finding.file for finding in findings}
        allowed = {
            file for file in files if (path := within(file, job.root)) and job.scope.allows(path)
        }
        return [finding for finding in findings if finding.file in allowed]

    def _what_remains(self, findings: list[Finding], earlier: Sequence[Iteration]) -> str:
        if not findings:
            return f"{self.tool} has nothing to fix within the scope."
        unsafe = 0 if self.spec.unsafe else sum(finding.fix == "unsafe" for finding in findings)
        offer = f"`unsafe: true` on the worker would try {unsafe} more. " if unsafe else ""
        return f"{self.tool} has no more fixes within the scope. {reverted(_culprits(earlier))}{offer}{THE_REST}"


def reverted(earlier: Sequence[Iteration]) -> str:
    """A sentence and a space, or nothing."""
    last_tries = {attempt.target: attempt for attempt in earlier}.values()
    targets = [
        f"{it.target} (improve show {it.iteration})" for it in last_tries if it.verdict == "revert"
    ]
    return f"Reverted: {listing(targets)}. " if targets else ""


def _culprits(earlier: Sequence[Iteration]) -> list[Iteration]:
    """The attempts at one rule. A reverted batch accuses none of its own."""
    return [attempt for attempt in earlier if len(batch.rules_of(attempt.target)) == 1]


def _counts(finding: Finding, job: Job) -> bool:
    """Fixing a warning gains nothing toward a goal about errors, and would only be reverted."""
    goal = job.recipe.goal.metric
    return finding.metric in (None, goal) or goal not in ("errors", "warnings")


def _choose(ranked: list[str], earlier: Sequence[Iteration]) -> str | None:
    """The rule to fix next.

    A fix can trade its finding for one of a rule that is still waiting (UP031 writes the `.format` call that
    UP032 reports), and so gain nothing. Such a rule gets a second chance at the end, if anything was kept since.
    """
    tried = Counter(attempt.target for attempt in earlier)
    reverted = {attempt.target: attempt for attempt in earlier if attempt.verdict == "revert"}
    last_keep = max(
        (attempt.iteration for attempt in earlier if attempt.verdict == "keep"), default=0
    )
    for rule in ranked:
        if rule not in reverted and tried[rule] < _ROUNDS:
            return rule
    for rule in ranked:
        first = reverted.get(rule) if tried[rule] == 1 else None
        if first and first.outcome in ("regressed", "unchanged") and first.iteration < last_keep:
            return rule
    return None
