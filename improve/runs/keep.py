"""Making a verdict last: the commit, the refs, the journal and the workspace, in a crash-safe order.

The attempt's ref and files are written first, then the journal's row, which is the moment of decision. What
follows the row can be redone from it.
"""

import shutil
from dataclasses import replace

from improve import secrets
from improve.decide import Verdict
from improve.evaluate import Evaluation, Evidence
from improve.files import remove
from improve.git.repository import Repository
from improve.measure.noise import interval
from improve.measure.reading import Reading
from improve.process import interrupts
from improve.record.events import Confirmed, Iteration, Proposed, Saved
from improve.record.history import History
from improve.record.journal import Journal
from improve.report.escape import for_commit
from improve.runs.executor import Station
from improve.text import difference, one_line, quantity


class Ledger:
    def __init__(self, journal: Journal, repository: Repository, station: Station) -> None:
        self.journal, self.repository, self.station = journal, repository, station
        self._best: Evidence | None = None

    @property
    def best(self) -> Evidence:
        if self._best is None:
            self._best = Evidence.read(self.journal, self.journal.history.best.iteration)
        return self._best

    def open(self, baseline: Evidence, seconds: float) -> None:
        self._save(0, baseline, baseline.reading.output)
        row = Iteration(
            0, "(baseline)", "baseline", commit=baseline.commit, seconds=round(seconds, 3)
        )
        self.journal.append(self._with_readings(row, baseline))
        self._best = baseline
        self.station.keep(baseline.commit)
        for note in baseline.notes:
            self.journal.say(note)

    def patch(self, attempt: Proposed, evaluation: Evaluation) -> bytes | None:
        """What a keep would add. None for a change that was made to an older best, and so cannot be kept."""
        head, commit = self.journal.history.head, evaluation.evidence.commit
        is_current = not attempt.parallel or self.repository.is_ancestor(head, commit)
        return self.repository.patch(head, commit) if is_current else None

    def settle(self, attempt: Proposed, evaluation: Evaluation, verdict: Verdict) -> None:
        history, row = self.journal.history, self._row(attempt, evaluation, verdict)
        waited_in = self.journal.folder / attempt.folder
        if attempt.parallel and waited_in.is_dir():
            shutil.copytree(waited_in, self.journal.folder / str(row.iteration), dirs_exist_ok=True)
        if verdict == "keep":
            self._keep(attempt, evaluation, row)
        else:
            if attempt.parallel:
                self._number(attempt, row, attempt.commit)
            self.journal.attach(row.iteration, "output.txt", evaluation.output)
            self.journal.append(row)
            self.station.revert(history.tip)
        if attempt.parallel:
            remove(waited_in)

    def _number(self, attempt: Proposed, row: Iteration, commit: str) -> None:
        """The row's ref takes the place of the one under which the attempt waited."""
        history = self.journal.history
        self.repository.set_refs(
            {history.ref_of(attempt): None, f"{history.refs}/{row.iteration}": commit}
        )

    def _keep(self, attempt: Proposed, evaluation: Evaluation, row: Iteration) -> None:
        self.station.check_undisturbed()
        history, repository, refs = self.journal.history, self.repository, self.journal.history.refs
        tree = repository.tree_of(evaluation.evidence.commit)
        commit = repository.commit(tree, history.head, self._message(row, evaluation))
        evidence = replace(evaluation.evidence, commit=commit)
        self._save(row.iteration, evidence, evaluation.output)
        if row.salvaged:
            rest = repository.commit(f"{attempt.commit}^{{tree}}", commit, "What was left out\n")
            self.journal.append(
                Saved(row.iteration, repository.pin(f"{refs}/left-out", rest), "it was left out")
            )
        with interrupts.deferred():
            repository.set_refs({f"{refs}/best": commit})
            self.journal.append(replace(row, commit=commit))
            self._best = evidence
            self._number(attempt, row, commit)
            self.station.keep(commit)

    def confirm(self, reading: Reading, holds: bool) -> None:
        metric = self.journal.history.recipe.goal.metric
        self.journal.append(
            Confirmed(holds, reading.metrics.get(metric), interval(reading.samples.get(metric, [])))
        )

    def _row(self, attempt: Proposed, evaluation: Evaluation, verdict: Verdict) -> Iteration:
        history, reading = self.journal.history, evaluation.evidence.reading
        metrics, metric = (reading.metrics or None), history.recipe.goal.metric
        outcome, changed = evaluation.decision.outcome, attempt.changed
        # A faulty attempt costs only itself. One more that fails to gain ends the whole held chain.
        chain_ends = verdict == "keep" or (
            changed and outcome in ("improved", "regressed", "unchanged")
        )
        held = (
            None
            if chain_ends or attempt.parallel or attempt.start == history.head
            else attempt.start
        )
        overruled = (
            f"a person overruled the suggested {evaluation.overruled}; "
            if evaluation.overruled
            else ""
        )
        row = Iteration(
            iteration=len(history.iterations),
            action=attempt.action + " (in part)" * evaluation.salvaged,
            verdict=verdict,
            outcome=outcome,
            reason=overruled + one_line(secrets.redact(evaluation.decision.reason), 500),
            overruled=evaluation.overruled,
            commit=attempt.commit if changed else None,
            delta=difference(
                metrics[metric], (evaluation.against or self.best.reading).metrics[metric]
            )
            if metrics
            else None,
            worker=attempt.worker,
            seconds=round(attempt.seconds + evaluation.seconds, 3),
            cost_usd=history.waiting[attempt.iteration].cost_usd,  # with the judge's
            notes=[
                one_line(secrets.redact(note))
                for note in attempt.notes + evaluation.evidence.notes
                if note not in history.notes
            ],
            salvaged=evaluation.salvaged,
            suspects=evaluation.suspects,
            tree=attempt.tree,
            judgment=evaluation.judgment,
            launched=attempt.iteration if attempt.parallel else None,
            overtaken=attempt.start != history.tip,
            rung=attempt.rung,
            target=attempt.target,
            tip=attempt.commit if verdict == "hold" else held,
        )
        return self._with_readings(row, evaluation.evidence)

    def _with_readings(self, row: Iteration, evidence: Evidence) -> Iteration:
        metric = self.journal.history.recipe.goal.metric
        return replace(
            row,
            metrics=evidence.reading.metrics or None,
            interval=interval(evidence.reading.samples.get(metric, [])),
            holdout=evidence.holdout.metrics.get(metric) if evidence.holdout else None,
            mutants=evidence.mutants,
        )

    def _message(self, row: Iteration, evaluation: Evaluation) -> str:
        history, before = self.journal.history, (evaluation.against or self.best.reading).metrics
        goal = history.recipe.goal
        if history.task:
            return _task_message(history, history.task.title, row)
        changes = [
            f"{name}: {quantity(name, before[name])} → {quantity(name, value)}"
            for name, value in sorted(
                (row.metrics or {}).items(), key=lambda item: item[0] != goal.metric
            )
            if name in before and (name == goal.metric or value != before[name])
        ]
        holds = (
            [it for it in history.attempts if it.verdict == "hold"][-history.held :]
            if history.held
            else []
        )
        paragraphs = [
            for_commit(row.action, 100) or "(no description)",
            "\n".join(changes),
            "\n".join(f"Builds on: {for_commit(it.action, 100)}" for it in holds),
            f"Note: {for_commit(row.reason)}" if row.overruled or row.salvaged else "",
            "\n".join(f"Note: {for_commit(note)}" for note in row.notes),
            f"Improve-Run: {history.run}\nImprove-Iteration: {row.iteration}\nImprove-Worker: {row.worker}",
        ]
        return "\n\n".join(filter(None, paragraphs)) + "\n"

    def _save(self, number: int, evidence: Evidence, output: str) -> None:
        self.journal.attach(number, "output.txt", output)
        evidence.save(self.journal, number)


def _task_message(history: History, title: str, row: Iteration) -> str:
    """Without the worker's words, which the next task's judge could read in the log."""
    name, recipe = history.started.task, history.recipe
    subject = for_commit(f"{name}: {title}" if name else title, 72)
    paragraphs = [
        subject,
        for_commit(title) if subject.endswith("…") else "",
        "\n".join(
            f"Criterion: {for_commit(text)}" for text in recipe.criteria if one_line(text) != title
        ),
        "\n".join(f"Check: {for_commit(command)}" for command in recipe.commands),
        "\n".join(
            f"Note: {for_commit(note)}" for note in [row.reason] * bool(row.overruled) + row.notes
        ),
        f"Improve-Run: {history.run}\nImprove-Iteration: {row.iteration}"
        + f"\nImprove-Task: {name}" * bool(name),
    ]
    return secrets.redact("\n\n".join(filter(None, paragraphs))) + "\n"
