"""The record of a project: what it is written in, and which tools it uses."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from improve.project.calls import Call, calls_in, script_steps, shell_script_of
from improve.project.dependencies import Dependency, declared, locked
from improve.project.folder import ProjectFolder
from improve.project.generated import generated_paths
from improve.project.installs import fetched_by
from improve.project.languages import LANGUAGES, ProjectLanguage, languages_of, workspace_packages
from improve.project.managers import Manager, manager_of
from improve.project.pre_commit import FILE, PreCommitHook, hooks_of
from improve.project.programs import name_of
from improve.project.tasks import DeclaredTask, declared_tasks, is_a_side_task, package_scripts
from improve.project.tools import Declarations, Detection, FoundTool, Strength
from improve.project.workflows import workflow_steps

_TEST_SCRIPTS = ("test", "test:unit", "unit", "tests")
# People run these without any task.
_OWN_RUNNERS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py")
_PLACEHOLDER = "no test specified"  # in the script that `npm init` writes


class Project:
    """What a folder declares. Each part is read when it is first asked for, and nothing is run."""

    def __init__(self, folder: Path | ProjectFolder) -> None:
        self.folder = ProjectFolder(folder) if isinstance(folder, Path) else folder
        self._declarations: dict[ProjectLanguage, Declarations] = {}
        self._generated: dict[ProjectLanguage, list[str]] = {}

    @classmethod
    def empty(cls) -> "Project":
        """A project that declares nothing."""
        return cls(Path(os.devnull))

    @cached_property
    def languages(self) -> list[ProjectLanguage]:
        return languages_of(self.folder)

    @cached_property
    def packages(self) -> list[str]:
        """The folders of a workspace's packages, if this is its root."""
        return workspace_packages(self.folder)

    @cached_property
    def root_above(self) -> ProjectFolder | None:
        """The project that this folder is only a part of, if it has no manifest itself."""
        for folder in self.folder.upward:
            if any(language.is_declared_in(folder) for language in LANGUAGES.values()):
                return None if folder is self.folder else folder
        return None

    @cached_property
    def test_script_name(self) -> str | None:
        scripts = package_scripts(self.folder)
        written = [
            name for name in _TEST_SCRIPTS if _PLACEHOLDER not in scripts.get(name, _PLACEHOLDER)
        ]
        return written[0] if written else None

    @cached_property
    def test_script(self) -> list[Call]:
        """What the package's test script calls, in order."""
        name = self.test_script_name
        return script_steps(name, package_scripts(self.folder)) if name else []

    @cached_property
    def calls(self) -> list[Call]:
        return _calls_of(self.folder)

    def _calls_above(self) -> list[Call]:
        roots = [folder for folder in self.folder.upward[1:] if workspace_packages(folder)]
        return _calls_of(roots[0]) if roots else []

    @cached_property
    def hooks(self) -> list[PreCommitHook]:
        return list(hooks_of(self.folder, [call.line for call in self.calls]))

    @property
    def unreadable(self) -> list[str]:
        """The settings files that did not parse, of those that were asked for so far."""
        return [name for folder in self.folder.upward for name in folder.unreadable]

    def generated(self, language: ProjectLanguage) -> list[str]:
        if language not in self._generated:
            self._generated[language] = generated_paths(self.folder, language)
        return self._generated[language]

    def manager(self, language: ProjectLanguage) -> Manager | None:
        return manager_of(self.folder, language.registry) if language.registry else None

    def declarations(self, language: ProjectLanguage) -> Declarations:
        if language not in self._declarations:
            dependencies = declared(self.folder, language.registry) if language.registry else {}
            self._declarations[language] = Declarations(
                self.folder,
                self.calls,
                self._calls_above(),
                self.hooks,
                list(workflow_steps(self.folder)),
                dependencies,
                language.tests_in(self.folder),
            )
        return self._declarations[language]

    def tools(
        self, language: ProjectLanguage, detections: Mapping[str, Detection]
    ) -> list[FoundTool]:
        """List those of these presets that the project uses, the surest first.

        The language's default is among them even if nothing shows it.
        """
        found = [
            self.declarations(language).find(preset, detection)
            for preset, detection in detections.items()
            if detection.language == language.name
        ]
        used = [it for it in found if it.strength < Strength.ASSUMED or it.detection.default]
        declared = self.declarations(language).dependencies

        def rank(tool: FoundTool) -> tuple[Strength, bool, int]:
            # A script may outlive the npm package that it calls. Python's tools are supplied.
            is_gone = language.registry == "npm" and tool.detection.package not in (None, *declared)
            return tool.strength, is_gone, tool.detection.order

        return sorted(used, key=rank)

    def requirement(self, language: ProjectLanguage, tool: FoundTool) -> Dependency | None:
        """Give the versions of a tool that the project accepts, from the most exact source."""
        package = tool.detection.package
        if package is None:
            return None
        if tool.hook and (version := tool.hook.version_of(package)):
            return Dependency(package, f"=={version}", FILE)
        listed = self.declarations(language).dependencies.get(package)
        if language.registry != "pip":
            return listed
        everyday = [call for call in self.calls if not is_a_side_task(call.task.name)]
        installed = fetched_by([*tool.calls, *everyday]).get(package)
        sources = [
            fetched_by(tool.calls[:1]).get(package),
            locked(self.folder, package),
            listed,
            installed if installed and (listed is None or listed.allows(installed)) else None,
        ]
        wishes = [wish for wish in sources if wish]
        pinned = [wish for wish in wishes if wish.pinned]
        limited = [wish for wish in wishes if wish.versions]
        return next(iter(pinned or limited or wishes), None)


def _calls_of(folder: ProjectFolder) -> list[Call]:
    scripts = package_scripts(folder)
    calls = [call for task in declared_tasks(folder) for call in calls_in(task, scripts)]
    shell_scripts = filter(None, (shell_script_of(call, folder) for call in calls))
    calls += [call for task in list(shell_scripts) for call in calls_in(task, scripts)]
    called = {name_of(call.words[0]) for call in calls}
    for script in folder.named(*_OWN_RUNNERS):
        if name_of(script) not in called:
            calls += calls_in(DeclaredTask(script, script, f"python {script}"), {})
    return calls
