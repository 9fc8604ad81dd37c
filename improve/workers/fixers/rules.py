"""Applies a linter's own fixes, by rule or in batches, starting with the rule that has most."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from improve.checks.scope import aim_matcher
from improve.files import within
from improve.recipe.worker import WorkerSpec
from improve.record.events import Iteration
from improve.text import count, listing
from improve.workers.base import Bill, Job, Work
from improve.workers.failures import Exhausted, Unavailable
from improve.workers.fixers import batch

THE_REST = "The rest needs a person or an agent (--worker claude)."
# A fix can expose more findings of a rule that is done. This bounds rules that undo each other.
_ROUNDS = 3
_MOST_EXPOSED_RULES = 6  # in one attempt


@dataclass(frozen=True)
class TextEdit:
    """A stretch of a file, and the text to put in its place."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Finding:
    """One message of a linter."""

    rule: str
    file: Path
    fix: str  # "safe" or "unsafe"; anything else means that there is none
    title: str = ""
    metric: str | None = None  # for a tool with several counts: "errors", "warnings" or "infos"
    edit: TextEdit | None = None  # for a tool that cannot be told to fix one rule


@dataclass(frozen=True)
class Fixed:
    """What a linter printed as it fixed and, if it crashed, how."""

    output: str
    crash: str | None = None


class RuleFixer(ABC):
    """A worker that has a linter fix its own findings."""

    name: str
    tool: str  # as its makers write it
    reports_cost = True

    def __init__(self, spec: WorkerSpec) -> None:
        self.spec = spec

    @abstractmethod
    def findings(self, job: Job) -> list[Finding]:
        """List all that the measurement's call reports, or raise `Unavailable`."""

    @abstractmethod
    def fix(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        """Fix the chosen findings and what that exposes. The other fixable ones must wait."""

    def bill(self, scratch: Path) -> Bill:
        return Bill(0)

    def edit(self, job: Job) -> Work:
        findings = self.in_scope(job)
        fixable = self._fixable(findings)
        rules = self._next(_toward_the_goal(fixable, job), job)
        if not rules:
            raise Exhausted(self._what_remains(_toward_the_goal(findings, job), job.earlier))
        chosen = [finding for finding in fixable if finding.rule in rules]
        originals = _contents({finding.file for finding in chosen})
        fixed = self.fix(job, chosen, fixable)
        exposed: list[Finding] = []
        if job.recipe.gates and not fixed.crash:
            fixed, exposed = self._fix_exposed(job, fixable, fixed)
        is_batch = len(rules) > 1
        if is_batch and job.recipe.gates and not fixed.crash:
            left_out = self._leave_out_what_adds_findings(job, rules, findings, originals)
            chosen = [it for it in chosen if (it.rule, it.file) not in left_out] or chosen
        heading = f"Rules: {', '.join(rules)}\n" if is_batch else ""
        return Work(
            action=_action(chosen, rules),
            output=heading + fixed.output,
            crash=fixed.crash,
            target=batch.target_of(rules),
            notes=self._notes(chosen + exposed, name_rules=is_batch or bool(exposed)),
            only_in=_may_fix(job),
            divisible=not is_batch,  # a batch that fails is split by rule, in the next attempts
        )

    def _fixable(self, findings: list[Finding]) -> list[Finding]:
        usable = ("safe", "unsafe") if self.spec.unsafe else ("safe",)
        return [finding for finding in findings if finding.fix in usable]

    def _fix_exposed(
        self, job: Job, before: list[Finding], fixed: Fixed
    ) -> tuple[Fixed, list[Finding]]:
        """Fix a waiting rule in the files where it now has more findings, which a gate refuses."""
        done: list[Finding] = []
        for _ in range(_MOST_EXPOSED_RULES):
            try:
                fixable = self._fixable(self.in_scope(job))
            except Unavailable as why:  # the fix broke the tool's own settings
                return Fixed(fixed.output, str(why)), done
            more = _by_rule_and_file(fixable) - _by_rule_and_file(before)
            if not more:
                break
            rule, _file = min(more)
            chosen = [it for it in fixable if it.rule == rule and (rule, it.file) in more]
            again = self._fix_only_there(job, chosen, fixable)
            fixed = Fixed(fixed.output + again.output, again.crash)
            done += chosen
            if fixed.crash:
                break
        return fixed, done

    def _fix_only_there(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        """Fix the files of these findings. A linter may fix their rule in other files too."""
        others = _contents({it.file for it in fixable} - {it.file for it in chosen})
        fixed = self.fix(job, chosen, fixable)
        _restore(others)
        return fixed

    def _leave_out_what_adds_findings(
        self, job: Job, rules: list[str], before: list[Finding], originals: dict[Path, bytes]
    ) -> set[tuple[str, Path]]:
        """Fix a file again, rule by rule, if a batch gave it a finding that a gate would refuse.

        That takes runs of the linter, where splitting the batch would take runs of the tests.
        Returns each rule that was left out, with its file.
        """
        left_out = set()
        with suppress(Unavailable):  # a fix broke the tool's settings, as the measurement will show
            files = self._files_with_more(job, before) & originals.keys()
            _restore({file: originals[file] for file in files})
            for rule in rules if files else ():
                left_out |= {(rule, file) for file in self._fix_or_undo(job, rule, files)}
        return left_out

    def _fix_or_undo(self, job: Job, rule: str, files: set[Path]) -> set[Path]:
        """Fix one rule in these files. Undo that in those which gain a finding, and return them."""
        before = self.in_scope(job)
        fixable = self._fixable(before)
        chosen = [it for it in fixable if it.rule == rule and it.file in files]
        if not chosen:
            return set()
        originals = _contents(files)
        fixed = self._fix_only_there(job, chosen, fixable)
        fixed, _ = self._fix_exposed(job, fixable, fixed)
        undone = files if fixed.crash else files & self._files_with_more(job, before)
        _restore({file: originals[file] for file in undone})
        return undone

    def _files_with_more(self, job: Job, before: list[Finding]) -> set[Path]:
        more = _by_rule_and_file(self.in_scope(job)) - _by_rule_and_file(before)
        return {file for _rule, file in more}

    def _next(self, fixable: list[Finding], job: Job) -> list[str]:
        earlier = job.earlier
        sizes = Counter(finding.rule for finding in fixable)
        ranked = sorted(sizes, key=lambda rule: (-sizes[rule], rule))
        if self.spec.batch or (self.spec.batch is None and job.has_a_slow_suite):
            unsafe = {finding.rule for finding in fixable if finding.fix == "unsafe"}
            if rules := batch.next_batch(ranked, unsafe, earlier, _ROUNDS):
                return rules
            aside = batch.set_aside(earlier)
            ranked = [rule for rule in ranked if rule in aside]
        rule = _choose(ranked, earlier)
        return [rule] if rule else []

    def _notes(self, chosen: list[Finding], name_rules: bool) -> list[str]:
        unsafe = Counter(finding.rule for finding in chosen if finding.fix == "unsafe")
        if not unsafe:
            return []
        note = f"{self.tool} marks {unsafe.total()} of these fixes as unsafe"
        if name_rules:
            rules = [rule for rule, _ in unsafe.most_common()]
            note += f" ({listing(rules, 8)})"
        return [f"{note}: they may change behaviour."]

    def in_scope(self, job: Job) -> list[Finding]:
        findings = self.findings(job)
        may_fix = _may_fix(job)
        allowed = set()
        for file in {finding.file for finding in findings}:
            path = within(file, job.root)
            if path and may_fix(path):
                allowed.add(file)
        return [finding for finding in findings if finding.file in allowed]

    def _what_remains(self, findings: list[Finding], earlier: Sequence[Iteration]) -> str:
        if not findings:
            return f"{self.tool} has nothing to fix within the scope."
        unsafe = 0 if self.spec.unsafe else sum(finding.fix == "unsafe" for finding in findings)
        offer = ""
        if unsafe:
            offer = f"In a recipe file, `unsafe: true` on the worker would try {unsafe} more. "
        # A reverted batch does not show which of its rules was at fault.
        single_rules = [it for it in earlier if len(batch.rules_of(it.target)) == 1]
        done = f"{self.tool} has no more fixes within the scope."
        return f"{done} {reverted(single_rules)}{offer}{THE_REST}"


def _may_fix(job: Job) -> Callable[[str], bool]:
    scope = job.scope
    is_aimed_at = aim_matcher(job.recipe)
    return lambda path: scope.allows(path) and is_aimed_at(path.removeprefix(scope.prefix))


def _by_rule_and_file(findings: list[Finding]) -> Counter[tuple[str, Path]]:
    return Counter((finding.rule, finding.file) for finding in findings)


def _contents(files: set[Path]) -> dict[Path, bytes]:
    return {file: file.read_bytes() for file in files}


def _restore(contents: dict[Path, bytes]) -> None:
    for file, content in contents.items():
        if file.read_bytes() != content:
            file.write_bytes(content)


def _action(chosen: list[Finding], ranked: list[str]) -> str:
    rules = sorted({finding.rule for finding in chosen}, key=ranked.index)
    files = count(len({finding.file for finding in chosen}), "file")
    if len(rules) > 1:
        return f"Fix {len(rules)} rules ({listing(rules)}) in {files}"
    title = f" ({chosen[0].title})" if chosen[0].title else ""
    return f"Fix {rules[0]}{title} in {files}"


def reverted(earlier: Sequence[Iteration]) -> str:
    """Name the targets whose last attempt was reverted, in a sentence and a space, or nothing."""
    last_tries = {attempt.target: attempt for attempt in earlier}.values()
    targets = [
        f"{it.target} (improve show {it.iteration})" for it in last_tries if it.verdict == "revert"
    ]
    return f"Reverted: {listing(targets)}. " if targets else ""


def _toward_the_goal(findings: list[Finding], job: Job) -> list[Finding]:
    """Keep the findings that the goal counts. Toward fewer errors, a warning's fix is no gain."""
    goal = job.recipe.goal.metric
    if goal not in ("errors", "warnings"):
        return findings
    return [finding for finding in findings if finding.metric in (None, goal)]


def _choose(ranked: list[str], earlier: Sequence[Iteration]) -> str | None:
    """Choose the rule to fix next.

    A fix can trade its finding for one of a rule that is still waiting (UP031 writes the `.format`
    call that UP032 reports), and so gain nothing. Such a rule gets a second chance at the end, if
    anything was kept since.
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
