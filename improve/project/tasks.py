"""The named shell commands that a project declares: scripts, targets, sessions and CI steps."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from improve.project.folder import ProjectFolder
from improve.project.python_tasks import functions_in
from improve.project.python_values import UNKNOWN
from improve.project.settings import table_in, texts_by_name, texts_in
from improve.project.task_files import JUSTFILES, MAKEFILES, TargetRule, TaskFile
from improve.project.tox import tox_environments, variables_in, without_placeholders
from improve.project.variables import from_settings
from improve.project.workflows import workflow_steps

_SCRIPTS = ("scripts/*", "script/*", "*.sh")
_SCRIPT_NAME = re.compile(r"(?:run[-_]?)?(?:tests?|coverage|lint|check|typecheck)(?:\.sh)?")
_MAKE_FUNCTION = re.compile(
    r"\$\((?:abspath|addprefix|addsuffix|and|call|dir|filter|filter-out|firstword|foreach|if|notdir"
    r"|or|patsubst|strip|subst|wildcard|word) "
)
_SIDE_TASK = re.compile(
    r"bench|perf|profil|\bdocs?\b|e2e|integration|browser|fuzz|mutat|example|smoke|slow|live|"
    r"watch|debug|\bdev\b|\bui\b|fix|format|\bfmt|update|snapshot|release|publish|deploy|staged|"
    r"quick|fast|changed|failed|nightly|downstream"
)
_USUAL_TASK = re.compile(r"(?:.*:)?(?:tests?|lint|check|typecheck|types?|typing|cov|coverage)")


@dataclass(frozen=True)
class DeclaredTask:
    """Shell text that the project runs under a name."""

    file: str
    name: str
    text: str
    variables: dict[str, str] = field(default_factory=dict)  # as shell text

    @property
    def is_in_ci(self) -> bool:
        return self.file.startswith(".git")


def is_usual(name: str) -> bool:
    """Say whether a task has a name such as `test` or `lint`."""
    return bool(_USUAL_TASK.fullmatch(name))


def is_a_side_task(name: str) -> bool:
    """Say whether a task's name shows that it uses a tool for something other than its job."""
    return bool(_SIDE_TASK.search(name.replace("_", " ")))


def declared_tasks(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    """Yield a folder's tasks. Those that people run come before those that only CI does."""
    for name, text in package_scripts(folder).items():
        yield DeclaredTask("package.json", name, text)
    for file, name, text, variables in tox_environments(folder):
        yield DeclaredTask(file, name, text, from_settings(variables))
    yield from _python_scripts(folder)
    yield from _targets(folder)
    yield from _taskfile_tasks(folder)
    for file in ("noxfile.py", "tasks.py"):
        for name, text in functions_in(folder.text(file)):
            yield DeclaredTask(file, name, text)
    for path in folder.named(*_SCRIPTS):
        name = path.rpartition("/")[2]
        if _SCRIPT_NAME.fullmatch(name):
            yield DeclaredTask(path, name.removesuffix(".sh"), folder.text(path))
    for step in workflow_steps(folder):
        yield DeclaredTask(step.file, step.name, step.text, from_settings(step.variables))
    for name, job in folder.table(".gitlab-ci.yml").items():
        yield DeclaredTask(".gitlab-ci.yml", name, "\n".join(texts_in(table_in(job).get("script"))))


def package_scripts(folder: ProjectFolder) -> dict[str, str]:
    return texts_by_name(folder.table("package.json", "scripts"))


def _python_scripts(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    """Read the scripts of Hatch, PDM, Poe and taskipy."""
    hatch = {
        "pyproject.toml": folder.table("pyproject.toml", "tool", "hatch", "envs"),
        "hatch.toml": folder.table("hatch.toml", "envs"),
    }
    for file, environments in hatch.items():
        for environment, settings in environments.items():
            variables = variables_in(table_in(settings).get("env-vars"))
            for name, script in table_in(table_in(settings).get("scripts")).items():
                text = without_placeholders("\n".join(texts_in(script)))
                yield DeclaredTask(file, f"{environment}:{name}", text, from_settings(variables))
    for keys in (("pdm", "scripts"), ("poe", "tasks"), ("taskipy", "tasks")):
        for name, script in folder.table("pyproject.toml", "tool", *keys).items():
            variables = texts_by_name(table_in(script).get("env"))
            text = without_placeholders(_script_text(script))
            yield DeclaredTask("pyproject.toml", name, text, from_settings(variables))


def _script_text(script: Any) -> str:
    if isinstance(script, list):
        return "\n".join(map(_script_text, script))
    if not isinstance(script, dict):
        return "\n".join(texts_in(script))
    if isinstance(script.get("cmd"), list):
        return shlex.join(texts_in(script["cmd"]))
    keys = ("cmd", "shell", "composite", "sequence")
    return _script_text([script[key] for key in keys if key in script])


def _taskfile_tasks(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    for file in folder.named("Taskfile.yml", "Taskfile.yaml"):
        for name, task in folder.table(file, "tasks").items():
            settings = task if isinstance(task, dict) else {"cmds": task}
            values = texts_by_name(folder.table(file, "vars") | table_in(settings.get("vars")))
            variables = texts_by_name(folder.table(file, "env") | table_in(settings.get("env")))
            if "dir" not in settings:
                text = _script_text([settings.get("cmds"), settings.get("cmd")])
                yield DeclaredTask(
                    file, name, _with_task_values(text, values), from_settings(variables)
                )


def _with_task_values(text: str, values: dict[str, str]) -> str:
    """Fill in a Taskfile's `{{.NAME}}`. One that is not plain text is left to the shell."""
    plain = {name: value for name, value in values.items() if "{{" not in value}
    plain["CLI_ARGS"] = ""
    text = re.sub(r"\{\{ *\.(\w+) *\}\}", lambda use: plain.get(use[1], f"${{{use[1]}}}"), text)
    return re.sub(r"\{\{-? *if .*?end *-?\}\}|\{\{.*?\}\}", UNKNOWN, text)


def _targets(folder: ProjectFolder) -> Iterator[DeclaredTask]:
    for file in folder.named(*MAKEFILES, *JUSTFILES):
        tasks = TaskFile(folder.text(file), just=file in JUSTFILES)
        lines_share_a_shell = any(".ONESHELL" in rule.targets for rule in tasks.rules)
        for rule in tasks.rules:
            name = " ".join(rule.targets)
            rules = _with_prerequisites(rule, tasks) if is_usual(name) else [rule]
            lines = tasks.commands_of(rules)
            if not lines_share_a_shell and not rule.is_a_script:
                lines.sort(key=lambda line: line.startswith("cd "))  # so it concerns no other line
            text = _MAKE_FUNCTION.sub(f"$({UNKNOWN} ", "\n".join(lines))
            yield DeclaredTask(file, name, text, from_settings(tasks.exported))


def _with_prerequisites(rule: TargetRule, tasks: TaskFile) -> list[TargetRule]:
    """List a rule and those that it needs, less any that are there for another purpose."""
    found: list[TargetRule] = []
    added = [rule]
    while added:
        found += added
        needs = {name for it in added for name in it.needs if not is_a_side_task(name)}
        added = [it for it in tasks.rules if needs.intersection(it.targets) and it not in found]
    return found
