"""Reads the steps of GitHub's workflows, which run shell text or use an action."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from improve.project.folder import ProjectFolder
from improve.project.python_values import UNKNOWN
from improve.project.settings import list_in, table_in, texts_by_name, texts_in

_FILES = (".github/workflows/*.yml", ".github/workflows/*.yaml")
_WORKSPACE = re.compile(r"\$\{\{\s*github\.workspace\s*\}\}")
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")
_INPUT = re.compile(r"\{([\w-]+)(?::([^{}]*))?\}")


@dataclass(frozen=True)
class WorkflowStep:
    """A step that runs in the project's own folder."""

    file: str
    name: str  # of its workflow and its job
    text: str  # what it runs, unless it uses an action
    variables: dict[str, str]
    action: str  # without its version
    inputs: dict[str, str]

    def filled(self, template: str) -> str:
        """Put the action's inputs in place of each `{name}` and `{name:default}`."""
        text = _INPUT.sub(lambda it: self.inputs.get(it[1]) or it[2] or "", template)
        return text.replace("\n", " ")


def workflow_steps(folder: ProjectFolder) -> Iterator[WorkflowStep]:
    for file in folder.named(*_FILES):
        workflow = file.rpartition("/")[2].partition(".")[0]
        for name, job in folder.table(file, "jobs").items():
            variables = folder.table(file, "env") | table_in(table_in(job).get("env"))
            for step in _steps_at_the_root(table_in(job)):
                yield WorkflowStep(
                    file=file,
                    name=f"{workflow}:{name}",
                    text=_as_shell_text("".join(texts_in(step.get("run")))),
                    variables=_shell_texts(variables | table_in(step.get("env"))),
                    action=str(step.get("uses", "")).partition("@")[0].lower(),
                    inputs=_shell_texts(step.get("with")),
                )


def _steps_at_the_root(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    defaults = table_in(table_in(job.get("defaults")).get("run"))
    for step in map(table_in, list_in(job.get("steps"))):
        settings = defaults | step | table_in(step.get("with"))
        if settings.get("working-directory", ".") in (".", "./"):
            yield step


def _shell_texts(table: Any) -> dict[str, str]:
    return {name: _as_shell_text(value) for name, value in texts_by_name(table).items()}


def _as_shell_text(text: str) -> str:
    return _EXPRESSION.sub(UNKNOWN, _WORKSPACE.sub(".", text))
