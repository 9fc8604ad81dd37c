"""The named shell commands that a project declares: scripts, targets, sessions and CI steps."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from improve.project.folder import ProjectFolder
from improve.project.python_tasks import UNKNOWN, functions_in
from improve.project.settings import list_in, table_in, texts_in
from improve.project.task_files import JUSTFILES, MAKEFILES, TaskFile
from improve.project.tox import tox_environments, without_placeholders

_SCRIPTS = ("scripts/*", "script/*", "*.sh")
_SCRIPT_NAME = re.compile(r"(?:run[-_]?)?(?:tests?|coverage|lint|check|typecheck)(?:\.sh)?")
_WORKFLOWS = (".github/workflows/*.yml", ".github/workflows/*.yaml")


@dataclass(frozen=True)
class DeclaredTask:
    """Shell text that the project runs under a name."""

    file: str
    name: str
    text: str
    variables: dict[str, str] = field(default_factory=dict)


def declared_tasks(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    """Yield a folder's tasks. Those that people run come before those that only CI does."""
    for name, text in package_scripts(folder).items():
        yield DeclaredTask("package.json", name, text)
    for environment in tox_environments(folder):
        yield DeclaredTask(*environment)
    yield from _python_scripts(folder)
    yield from _targets(folder)
    for file in ("noxfile.py", "tasks.py"):
        for name, text in functions_in(folder.text(file)):
            yield DeclaredTask(file, name, text)
    for path in folder.named(*_SCRIPTS):
        name = path.rpartition("/")[2]
        if _SCRIPT_NAME.fullmatch(name):
            yield DeclaredTask(path, name.removesuffix(".sh"), folder.text(path))
    yield from _github_steps(folder)
    for name, job in folder.table(".gitlab-ci.yml").items():
        yield DeclaredTask(".gitlab-ci.yml", name, "\n".join(texts_in(table_in(job).get("script"))))


def package_scripts(folder: ProjectFolder) -> dict[str, str]:
    scripts = folder.table("package.json", "scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str)}


def _python_scripts(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    """Read the scripts of Hatch, PDM, Poe and taskipy."""
    hatch = {
        "pyproject.toml": folder.table("pyproject.toml", "tool", "hatch", "envs"),
        "hatch.toml": folder.table("hatch.toml", "envs"),
    }
    for file, environments in hatch.items():
        for environment, settings in environments.items():
            variables = _texts_by_name(table_in(settings).get("env-vars"))
            for name, script in table_in(table_in(settings).get("scripts")).items():
                text = without_placeholders("\n".join(texts_in(script)))
                yield DeclaredTask(file, f"{environment}:{name}", text, variables)
    for keys in (("pdm", "scripts"), ("poe", "tasks"), ("taskipy", "tasks")):
        for name, script in folder.table("pyproject.toml", "tool", *keys).items():
            variables = _texts_by_name(table_in(script).get("env"))
            text = without_placeholders(_script_text(script))
            yield DeclaredTask("pyproject.toml", name, text, variables)


def _script_text(script: Any) -> str:
    if not isinstance(script, dict):
        return "\n".join(texts_in(script))
    if isinstance(script.get("cmd"), list):
        return shlex.join(texts_in(script["cmd"]))
    keys = ("cmd", "shell", "composite")
    return "\n".join(line for key in keys for line in texts_in(script.get(key)))


def _texts_by_name(table: Any) -> dict[str, str]:
    return {name: value for name, value in table_in(table).items() if isinstance(value, str)}


def _targets(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    for file in folder.named(*MAKEFILES, *JUSTFILES):
        tasks = TaskFile(folder.text(file), just=file in JUSTFILES)
        for rule in tasks.rules:
            lines = [tasks.expand(line).lstrip("\t @+-") for line in rule.body]
            yield DeclaredTask(file, " ".join(rule.targets), "\n".join(lines))


def _github_steps(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    for file in folder.named(*_WORKFLOWS):
        workflow = file.rpartition("/")[2].partition(".")[0]
        for name, job in folder.table(file, "jobs").items():
            defaults = table_in(table_in(table_in(job).get("defaults")).get("run"))
            for step in map(table_in, list_in(table_in(job).get("steps"))):
                if (defaults | step).get("working-directory", ".") not in (".", "./"):
                    continue
                text = re.sub(r"\$\{\{.*?\}\}", UNKNOWN, "".join(texts_in(step.get("run"))))
                variables = _texts_by_name(job.get("env")) | _texts_by_name(step.get("env"))
                yield DeclaredTask(file, f"{workflow}:{name}", text, variables)
