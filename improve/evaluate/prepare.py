"""Makes a worker's commit into the one that is judged: formatted, with baseline files pruned."""

from collections.abc import Callable
from dataclasses import dataclass

from improve import secrets
from improve.checks.diff import Diff
from improve.checks.run import inspect
from improve.checks.scope import Scope
from improve.decide import CUT_SHORT, Cause, Decision
from improve.evaluate import baseline_files
from improve.evaluate.evidence import Evaluation, Evidence
from improve.evaluate.formatting import FormatterFailure, files_for, run_formatter, stored
from improve.evaluate.trial import Learned
from improve.process import read_tail
from improve.recipe.formatter import Formatter
from improve.recipe.measure import Measure
from improve.text import decode, last_line, listing, one_line, printable
from improve.workspace.base import Workspace

_MOST_ROUNDS = 3


@dataclass
class _Failed(Exception):
    """The attempt cannot be prepared."""

    decision: Decision
    output: str
    paths: list[str]  # that are at fault

    @classmethod
    def command(
        cls, what: str, command: str, failure: FormatterFailure, paths: list[str]
    ) -> "_Failed":
        """A formatter or a pruning command has failed."""
        cause = CUT_SHORT if failure.ended.abnormal else Cause("guard_exit", one_line(command, 80))
        said = one_line(last_line(failure.output), 160)
        decision = Decision("rejected", f"{what} {failure.ended}: {said}".rstrip(": "), cause)
        return cls(decision, failure.output, paths)


@dataclass(frozen=True)
class Preparation:
    """Prepares changes to one best commit."""

    workspace: Workspace
    scope: Scope
    best: Evidence
    learned: Learned
    step: Callable[[str], None]

    def of(self, commit: str) -> str | Evaluation:
        """Give the commit to evaluate, or the evaluation of one that goes no further."""
        repository = self.workspace.repository
        diff = Diff(repository, self.workspace.recipe, self.scope, self.best.commit, commit)
        touched = [change.path for change in diff.changes]
        for measure in diff.recipe.with_baseline_files:
            path = baseline_files.path_of(measure, self.scope.prefix)
            if path in touched:
                reason = f"scope: {path} is protected. The runner prunes it"
                decision = Decision("rejected", reason, Cause("check", "scope"))
                return Evaluation(decision, Evidence(commit), output=reason)
        if not touched or not all(map(self.scope.allows, touched)):
            return commit  # the checks refuse it, and the tools' settings may be among its changes

        try:
            formatted = self._formatted(commit, touched)
            if repository.tree_of(formatted) == repository.tree_of(self.best.commit):
                nothing = Decision("unchanged", "once formatted, nothing differs from best")
                return Evaluation(nothing, Evidence(formatted))
            return self._pruned(formatted)
        except _Failed as failed:
            if any(objection.refuses for objection in inspect(diff)):
                return commit  # such as a syntax error, which the checks explain better
            return Evaluation(
                failed.decision,
                Evidence(commit),
                output=failed.output,
                may_salvage=True,
                files_at_fault=failed.paths,
            )

    def _formatted(self, commit: str, touched: list[str]) -> str:
        """Run the formatters in turn, until each has seen the files as they are to be kept."""
        recipe = self.workspace.recipe
        formatters = [it for it in recipe.format if it.title not in self.best.gates_not_run]
        content_with = 0  # how many formatters in a row would change nothing more
        changes: list[tuple[Formatter, str]] = []  # who made each, and of which commit
        for formatter in formatters * _MOST_ROUNDS:
            formatted = self._formatted_by(formatter, commit, touched)
            if formatted != commit:
                changes.append((formatter, commit))
                content_with = 0
            commit = formatted
            content_with += 1
            if content_with == len(formatters):
                return commit
        if not formatters:
            return commit
        raise self._disagreement(changes, commit)

    def _disagreement(self, changes: list[tuple[Formatter, str]], commit: str) -> _Failed:
        repository = self.workspace.repository
        (one, _), (other, before) = changes[-2:]
        paths = [change.path for change in repository.changes(before, commit)]
        reason = (
            f"{one.title} and {other.title} undo each other in {listing(paths)}. "
            "Write those lines in a way that both accept"
        )
        patch = printable(decode(repository.patch(before, commit)))
        decision = Decision("rejected", reason, Cause("guard_exit", one_line(other.command, 80)))
        return _Failed(decision, secrets.redact(patch), paths)

    def _formatted_by(self, formatter: Formatter, commit: str, touched: list[str]) -> str:
        paths = list(files_for(formatter, self.workspace.repository, commit, touched))
        if not paths:
            return commit
        self.step(f"Formatting: {formatter.title}")
        run = run_formatter(formatter, self.workspace, commit, paths)
        left_alone = self._unformatted_at_best(formatter, [*run.changed, *run.failed])

        if failed := [path for path in run.failed if path not in left_alone]:
            what = f"on {listing(failed)}, {formatter.title}"
            raise _Failed.command(what, formatter.command, run.failed[failed[0]], failed)
        blobs = {path: blob for path, blob in run.changed.items() if path not in left_alone}
        return self._with(commit, blobs)

    def _unformatted_at_best(self, formatter: Formatter, paths: list[str]) -> set[str]:
        """Find those of these files that the formatter changes, or fails on, in the best commit."""
        entries = self.workspace.repository.files(self.best.commit)
        old = files_for(formatter, self.workspace.repository, self.best.commit, paths)
        keys = {path: (formatter.command, path, entries[path][1]) for path in old}
        known = self.learned.is_formatted
        if unknown := [path for path, key in keys.items() if key not in known]:
            run = run_formatter(formatter, self.workspace, self.best.commit, unknown)
            for path in unknown:
                failure = run.failed.get(path)
                if failure and failure.ended.is_never_an_answer:
                    raise _Failed.command(
                        formatter.title, formatter.command, failure, []
                    )  # not the file
                known[keys[path]] = path not in run.changed and failure is None
        return {path for path, key in keys.items() if not known[key]}

    def _pruned(self, commit: str) -> str:
        recipe = self.workspace.recipe
        not_run = [it.findings for it in recipe.guards if it.title in self.best.gates_not_run]
        for measure in recipe.with_baseline_files:
            path = baseline_files.path_of(measure, self.scope.prefix)
            if measure in not_run or path not in self.workspace.repository.files(commit):
                continue
            if blobs := self._prune(measure, path, commit):
                commit = self._formatted(self._with(commit, blobs), [path])
        return commit

    def _prune(self, measure: Measure, path: str, commit: str) -> dict[str, str]:
        """Give the file's new blob, if it has lost entries."""
        assert measure.baseline_file
        command = measure.baseline_file.prune
        file = self.workspace.tree.root / path
        self.step(f"Pruning {measure.baseline_file.path}")
        with self.workspace.measuring(commit, rewrites=True) as (site, _):
            before = file.read_bytes()
            ended = site.run(command, measure.timeout)
            failure = FormatterFailure(ended, read_tail(site.stdout))
            is_pruned = file.is_file() and baseline_files.lists_less(before, file.read_bytes())
            blobs = stored(self.workspace, [path] if is_pruned else [])
        if ended.abnormal or ended.code > 1:
            raise _Failed.command(f"the command that prunes {path}", command, failure, [])
        return blobs

    def _with(self, commit: str, blobs: dict[str, str]) -> str:
        if not blobs:
            return commit
        repository = self.workspace.repository
        files = repository.files(commit)
        entries = {path: (files[path][0], blob) for path, blob in blobs.items()}
        return repository.compose(commit, entries, "Format\n")
