"""The prompt for an attempt at a goal with a metric."""

import re

from improve.checks.diff import Version
from improve.checks.scope import Scope, aim_matcher
from improve.decide import TOO_SMALL
from improve.git.lines import size_of_change
from improve.measure.findings import printed_findings
from improve.measure.reading import Reading
from improve.prompt import sections
from improve.prompt.commands import to_paste
from improve.prompt.gates import gate_rules
from improve.prompt.missed_bugs import missed_by
from improve.prompt.near_miss import latest_round, may_be_offered_again, near_misses
from improve.prompt.profile import hot_spots
from improve.prompt.small_gains import gain_needed, to_combine
from improve.prompt.steering import steering
from improve.prompt.target import Target, Targets
from improve.prompt.worker_notes import worker_notes
from improve.prompt.writer import Prompt, PromptWriter
from improve.recipe.measure import SEED_VARIABLE
from improve.recipe.schema import Guard, Recipe
from improve.recipe.worker import WorkerSpec
from improve.record.events import Iteration
from improve.record.history import History
from improve.text import clip, count, decode, listing, metrics_line, one_line

# The most characters of each part.
_INSTRUCTIONS = 8_000
_OUTPUT = 8_000
_DETAIL = 4_000
_PATCH = 16_000
_TARGET = 16_000  # never reached: a target bounds its own detail, between functions or findings
_COMMAND = 500
_MEASURE_COMMAND = 2_000  # with room for every bundled one

_TINY_GAIN = 0.02  # of the way still to go
_WORDS = re.compile(r"[^\s:(|]+")
_FINDING = re.compile(r"(?:\./)?([^\s:]+):\d+[:\s]")


class MetricPromptWriter(PromptWriter):
    """Tells a worker the goal, where to start, the rules, and what has been tried."""

    def has_nothing_to_aim_at(self, best: Reading) -> bool:
        recipe = self.journal.history.recipe
        return bool(recipe.focus or recipe.skip) and self._targets(best).are_all_elsewhere

    def _write(self, worker: WorkerSpec, best: Reading, slot: int, width: int) -> Prompt:
        history = self.journal.history
        recipe = history.recipe
        target, near_miss = self._aim(best, slot, width)
        latest = [near_miss] if near_miss else latest_round(history, width)
        parts = [
            f"Make one focused change to this project that moves it toward the goal: {recipe.goal}",
            clip(recipe.prompt.strip(), _INSTRUCTIONS),
            steering(history),
            _side_by_side(slot, width, target, near_miss),
            _runtimes(self.project.runtimes),
            _aim_of_the_run(recipe),
            self._room_left(),
            *_where_to_start(target),
            f"## Current metrics\n{one_line(metrics_line(history.best.metrics or {}), 1000)}",
            sections.editable(self.scope),
            _rules(recipe, best, history.gates_not_run),
            _new_tests(recipe, best, target),
            sections.flaky(history),
            self._best_output(best, target),
            hot_spots(self.journal),
            sections.earlier_runs(history),
            worker_notes(history),
            sections.declined(self.scope),
            sections.earlier_attempts(history, _held_work(history)),
            *to_combine(history, self.repository, self.scope),
            sections.removed_from(latest),
            *missed_by(latest, self.scope.prefix),
            *(self._mending(near_miss, best) if near_miss else self._since(latest, best, target)),
            f"## When you are done\n{self.closing}",
        ]
        mends = near_miss.iteration if near_miss else None
        return Prompt(sections.joined(parts), target.name if target else None, mends)

    def _aim(self, best: Reading, slot: int, width: int) -> tuple[Target | None, Iteration | None]:
        """Give the first slots a near miss each, and the others the targets that are left."""
        history = self.journal.history
        targets = self._targets(best)
        ranked = targets.ranked(history.attempts)
        to_mend = [it for it in near_misses(history, width) if it.target in (None, *ranked)]
        if slot < len(to_mend):
            name = to_mend[slot].target
            return targets.named(name) if name else None, to_mend[slot]

        taken = {attempt.target for attempt in to_mend}
        free = [name for name in ranked if name not in taken]
        rank = slot - len(to_mend)
        return targets.named(free[rank]) if rank < len(free) else None, None

    def _targets(self, best: Reading) -> Targets:
        history = self.journal.history
        prefix = self.scope.prefix
        version = Version(self.repository, history.head)
        paths = version.paths if best.uncovered else []  # listing them is slow in a large project
        files = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

        def read(path: str) -> str:
            return decode(version.read(prefix + path) or b"")

        recipe = history.recipe
        return Targets(recipe.goal.metric, best, self.scope, files, read, aim_matcher(recipe))

    def _room_left(self) -> str:
        history = self.journal.history
        limit = history.recipe.max_changed_lines
        if limit is None:
            return ""
        room = limit - size_of_change(self.repository, history.branch_point, history.head)
        return f"A person will review the branch, so add and remove at most {count(room, 'line')}."

    def _best_output(self, best: Reading, target: Target | None) -> str:
        if target and target.replaces_output:
            failing = list(best.failed)
            return f"These tests fail already: {listing(failing, 5)}." if failing else ""
        output = _within_scope(self._output_of(self.journal.history.best.iteration), self.scope)
        return sections.quoted("Output of the measurement", output, _OUTPUT)

    def _mending(self, attempt: Iteration, best: Reading) -> list[str]:
        """Ask for a near miss to be mended, with its patch and what was held against it."""
        assert attempt.commit
        name = f"attempt {attempt.iteration}"
        request = (
            f"It came close, and was reverted: {attempt.reason}\n"
            "Make its change again, with that mended. This is its one more try."
        )
        if may_be_offered_again(attempt, self.journal.history):
            request = (
                f"It was reverted, perhaps through no fault of its own: {attempt.reason}\n"
                "If you find no fault in it, make the same change again as it is."
            )
        patch = self._patch(attempt.commit)
        return [
            f"## Mend {name}\n{request}",
            sections.quoted(f"Output for {name}", self._failure(attempt, best), _DETAIL),
            sections.quoted(f"The change of {name}, which is not in the files", patch, _PATCH),
        ]

    def _since(self, latest: list[Iteration], best: Reading, target: Target | None) -> list[str]:
        """Say what there is to learn from the latest attempts, when none is to be mended."""
        history = self.journal.history
        parts = [_change_of_course(history)]
        if in_part := [attempt for attempt in latest if attempt.salvaged]:
            parts += self._left_out_of(in_part[-1])
        last = history.iterations[-1]
        is_about_another = target and last.target not in (None, target.name)
        if last.outcome in ("rejected", "broken") and not is_about_another:
            output = self._failure(last, best)
            parts.append(sections.quoted("Output for the last attempt", output, _DETAIL))
        return parts

    def _left_out_of(self, attempt: Iteration) -> list[str]:
        name = f"attempt {attempt.iteration}"
        saved = [it for it in self.journal.history.saved if it.iteration == attempt.iteration]
        patch = self._patch(saved[-1].commit) if saved else ""  # the last is saved with the keep
        return [
            f"## Only a part of {name} was kept\n{attempt.reason}\n"
            "Offer the rest again only with that mended.",
            sections.quoted(f"What was left out of {name}", patch, _DETAIL),
        ]

    def _failure(self, attempt: Iteration, best: Reading) -> str:
        """Give the output that an attempt lost by. With a target, only what is new in it."""
        output = self._output_of(attempt.iteration)
        if not attempt.target:
            return output
        paths = {*(best.uncovered or {}), *(it.path for it in printed_findings(best.output))}
        old = set(best.output.split("\n"))
        about_others = {line for line in old if paths.intersection(_WORDS.findall(line))}
        return "\n".join(line for line in output.split("\n") if line not in about_others)


def _aim_of_the_run(recipe: Recipe) -> str:
    sentences = []
    if recipe.changed_since:
        sentences.append(f"Only the lines changed since {recipe.changed_since[:12]} count.")
    if recipe.focus:
        sentences.append(f"Aim only at source that matches {listing(recipe.focus, 30)}.")
    if recipe.skip:
        sentences.append(f"Never aim at source that matches {listing(recipe.skip, 30)}.")
    return " ".join(sentences)


def _where_to_start(target: Target | None) -> list[str]:
    if not target:
        return []
    return [
        f"## Where to start\n{one_line(target.instruction, 1000)}",
        sections.quoted("In detail", target.detail, _TARGET),
        target.left_out,
    ]


def _side_by_side(slot: int, width: int, target: Target | None, near_miss: Iteration | None) -> str:
    if width == 1:
        return ""
    own = f"Rank the likely changes, and make number {slot + 1}."
    if target:
        own = "Keep to the target below."
    elif near_miss:
        own = f"Keep to mending attempt {near_miss.iteration}."
    return (
        f"{width} attempts run at once, and their changes will be combined. "
        f"{own} Touch as few files as you can."
    )


def _runtimes(runtimes: list[str]) -> str:
    if not runtimes:
        return ""
    return f"The project supports {' and '.join(runtimes)}, so use nothing newer."


def _rules(recipe: Recipe, best: Reading, gates_not_run: list[str]) -> str:
    least = f" by at least {recipe.min_delta}" if recipe.min_delta.amount else ""
    rules = [
        f"The runner measures it with:{to_paste(recipe.measure.command, _MEASURE_COMMAND)}",
        f"It is kept only if {recipe.goal.metric} improves{least}. "
        "Your own account of it is not evidence.",
        *gain_needed(recipe, best),
    ]
    if recipe.measure.passed:
        rules.append("Every test that passes now must still pass.")
    for guard in recipe.guards[:20]:
        if not guard.findings and guard.title not in gates_not_run:
            rules.append(f"This {_demand(guard)}: {clip(str(guard), _COMMAND)}")
    rules += gate_rules(recipe, gates_not_run)
    rules.append(
        "Earn the number: do not silence a tool, weaken a test or change how the measuring is done."
    )
    return "\n".join(["## How the change is judged", *(f"- {rule}" for rule in rules)])


def _demand(guard: Guard) -> str:
    if guard.run:
        return "must exit 0"
    if guard.tests:
        return "must show no new failure"
    if guard.same_output:
        return f"must print exactly what it prints now, for a new {SEED_VARIABLE}"
    if guard.judge:
        return "must hold, as a judge reads the diff"
    if guard.metric and guard.metric.against == "best":
        return "must hold, where `best` is the current value"
    return "must hold"


def _new_tests(recipe: Recipe, best: Reading, target: Target | None) -> str:
    """Say what is done with new tests, beyond running them once."""
    rules = []
    if recipe.plants_bugs and best.uncovered is not None:
        rules.append(
            "Small bugs will be planted in the lines that they newly cover, and only a failed "
            "assertion counts as catching one. So assert the exact results of each function."
        )
        rules.append("A test that only repeats another is left out.")
    has_tests_guard = any(guard.tests for guard in recipe.guards)
    may_add_tests = recipe.measure.passed or (has_tests_guard and not target)  # not for findings
    if may_add_tests and "stability" not in recipe.allow:
        rules.append(
            "They are run again alone, in another order, in another folder, with CI=true, "
            "with the clock a year ahead, and repeatedly. They must pass every time."
        )
    return "\n".join(["## If you add tests", *(f"- {rule}" for rule in rules)]) if rules else ""


def _within_scope(output: str, scope: Scope) -> str:
    """Leave out the findings outside the scope, provided that there are some within it."""
    lines = output.split("\n")
    paths = [found[1] if found else None for found in map(_FINDING.match, lines)]
    allowed = {path for path in set(paths) if path and scope.allows(scope.prefix + path)}
    if allowed:
        pairs = zip(lines, paths, strict=True)
        lines = [line for line, path in pairs if path is None or path in allowed]
    return "\n".join(line[:500] for line in lines)


def _held_work(history: History) -> str:
    if history.tip == history.head:
        return ""
    return (
        "The metrics and output above are those to beat. "
        "The files also hold what was left in place."
    )


def _change_of_course(history: History) -> str:
    last = history.iterations[-1]
    if last.outcome == "unchanged" and last.commit and last.cause != TOO_SMALL:
        return "The last attempt gained nothing. Take a different approach, not a variation of it."

    value = history.value(last)
    if last.verdict == "keep" and last.delta and value is not None:
        way_to_go = abs((history.recipe.goal.target or 0) - value)
        if abs(last.delta) < _TINY_GAIN * way_to_go:
            return (
                "The last gain was tiny for the way still to go. "
                "Take a different approach, with more at stake."
            )
    return ""
