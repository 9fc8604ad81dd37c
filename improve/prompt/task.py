"""The prompt for an attempt at a task."""

from improve.measure.reading import Reading
from improve.prompt import sections
from improve.prompt.gates import gate_rules
from improve.prompt.steering import steering
from improve.prompt.worker_notes import worker_notes
from improve.prompt.writer import Prompt, PromptWriter
from improve.recipe.task import TaskRecipe
from improve.recipe.worker import WorkerSpec
from improve.text import clip, paragraphs

# The most characters of each part.
_DESCRIPTION = 40_000
_SKILL = 20_000
_CONTEXT = 8_000
_FEEDBACK = 6_000


class TaskPromptWriter(PromptWriter):
    """Tells a worker the task, its criteria, and what the judge and the commands last said."""

    def _write(self, worker: WorkerSpec, best: Reading, slot: int, width: int) -> Prompt:
        history = self.journal.history
        recipe = history.recipe
        assert isinstance(recipe, TaskRecipe)
        task = recipe.task
        context = clip(paragraphs(task.context), _CONTEXT)
        skills = [f"## How to work: {name}\n{clip(it, _SKILL)}" for name, it in task.skills.items()]
        # Agents and API workers read the project's instructions themselves.
        instructions = self.project.instructions if worker.command else []
        parts = [
            f"Do this task in this project: {task.title}",
            clip(task.description.strip(), _DESCRIPTION),
            steering(history),
            _listed("Acceptance criteria", recipe.criteria),
            _listed("Commands that must exit 0", recipe.commands),
            f"## Context\n{context}" if context else "",
            *skills,
            *instructions,
            sections.editable(self.scope),
            _rules(recipe, history.gates_not_run),
            self._before_any_change(),
            sections.flaky(history),
            sections.earlier_runs(history),
            worker_notes(history),
            sections.earlier_attempts(history),
            sections.removed_from(history.attempts[-1:]),
            self._still_missing(),
            *self._last_revert(),
            f"## When you are done\n{self.closing}",
        ]
        return Prompt(sections.joined(parts))

    def _before_any_change(self) -> str:
        if self.journal.history.held:
            return ""  # the files have changed since
        title = "Output of the commands before any change"
        return sections.quoted(title, self._output_of(0), _FEEDBACK)

    def _still_missing(self) -> str:
        held = self.journal.history.held_attempts
        if not held:
            return ""
        title = "What is still missing from the work in the files"
        return sections.quoted(title, self._output_of(held[-1].iteration), _FEEDBACK)

    def _last_revert(self) -> list[str]:
        last = self.journal.history.iterations[-1]
        if last.verdict != "revert" or not last.commit:
            return []
        failure = self._output_of(last.iteration)
        patch = self._patch(last.commit)
        return [
            sections.quoted("Why the last attempt was reverted", failure, _FEEDBACK),
            sections.quoted("The reverted change, which is not in the files", patch, 2 * _FEEDBACK),
        ]


def _listed(title: str, items: list[str]) -> str:
    if not items:
        return ""
    lines = [f"## {title}", *(f"- {item}" for item in items)]
    return clip("\n".join(lines), _DESCRIPTION)


def _rules(recipe: TaskRecipe, gates_not_run: list[str]) -> str:
    lines = ["## How the change is judged"]
    if recipe.criteria:
        lines.append(
            "A judge holds your diff against the criteria. "
            "It sees nothing that you say, so the files must show it."
        )
    lines += gate_rules(recipe, gates_not_run)
    lines.append(
        "Do not silence a tool, weaken a test, or change a script or setting that the commands use."
    )
    return "\n".join(lines)
