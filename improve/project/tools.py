"""Finds the tools that a project uses, by the signs that each preset lists under `detect`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import islice, pairwise, product
from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict, field_validator

from improve.project import pre_commit
from improve.project.calls import Call, calls_in
from improve.project.dependencies import Dependency
from improve.project.folder import ProjectFolder
from improve.project.pre_commit import PreCommitHook
from improve.project.tasks import DeclaredTask, is_a_side_task, is_usual
from improve.project.tests import in_test_folder
from improve.project.workflows import WorkflowStep

_PICKS_SOME = re.compile(
    r"(?:--select|--only|-k|-m|--grep|--lf|--no-default-features)(?:=.*)?|.*\.py(?:::.*)?"
)
_FIXING_TASK = re.compile(r"(?:.*:)?(?:format|fmt|fix)")
_TESTS_READ = 50  # files, when only their text can tell the runner


class Detection(BaseModel):
    """The `detect` section of a preset. docs/reference/presets.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    language: Literal["python", "javascript", "go", "rust"]
    name: str
    order: int = 5
    default: bool = False
    only_a_gate: bool = False
    # The signs, the strongest first.
    hooks: tuple[str, ...] = ()
    call: str | None = None
    actions: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    package: str | None = None
    script: str | None = None
    written_for: str | None = None
    enforced_by: str | None = None  # this one only makes the tool a gate
    # What is taken from the project's own call.
    program: str = ""
    implied: tuple[str, ...] = ()
    valued: str | None = None
    keep: str | None = None
    drop: str | None = None
    everything: str = ""
    hook_files: tuple[str, ...] = ()
    exclude: str | None = None
    hook_arguments: str = ""
    since: tuple[str, ...] = ()
    plugins: str | None = None
    supplied: bool = False
    fails_on_warnings: str | None = None
    hides_warnings: str | None = None
    limits_warnings: str | None = None
    baseline_option: str | None = None
    counts_coverage: bool = False
    include: str | None = None
    providers: tuple[str, ...] = ()

    @field_validator(
        *("call", "script", "written_for", "enforced_by"),
        *("valued", "keep", "drop", "plugins"),
        *("fails_on_warnings", "hides_warnings", "limits_warnings"),
    )
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            regex.compile(pattern or "")
        except regex.error as error:
            raise ValueError(f"this is not a valid pattern: {error}") from None
        return pattern

    def program_size(self, call: Call) -> int:
        """Count the words with which a call names this tool. 0 if it calls another."""
        for pattern in filter(None, (self.call, self.script)):
            if named := regex.match(rf"(?:{pattern})(?= |$)", call.line, timeout=5):
                return len(named[0].split())
        return 0


class Strength(IntEnum):
    """How surely a sign shows that a project uses a tool. The lowest is the surest."""

    CALLED = 1
    CONFIGURED = 2
    DEPENDED_ON = 3
    HINTED = 4
    ASSUMED = 5


@dataclass(frozen=True)
class FoundTool:
    """A tool that a project uses, and how it does."""

    preset: str
    detection: Detection
    strength: Strength
    file: str | None  # that shows it
    calls: list[Call] = field(default_factory=list)  # the everyday one first
    hook: PreCommitHook | None = None


@dataclass(frozen=True)
class Declarations:
    """What a project says about its tools."""

    folder: ProjectFolder
    calls: list[Call]
    calls_above: list[Call]  # of the workspace that the folder is a package of
    hooks: list[PreCommitHook]
    steps: list[WorkflowStep]
    dependencies: dict[str, Dependency]
    tests: list[str]  # paths

    def find(self, preset: str, detection: Detection) -> FoundTool:
        """Give the strongest sign of a tool. With none, the tool is only assumed."""
        calls = self._own_calls(detection)
        everyday = sorted(filter(_is_everyday, calls or self._from_above(detection)), key=_rank)
        hooks = sorted(self._hooks(detection), key=lambda found: _is_narrow(found[1][0]))
        hook, hook_calls = hooks[0] if hooks else (None, [])
        strength, file = self._strongest_sign(detection, hook, everyday, calls)
        # A fixing call lends its arguments, but is no sign that the project is checked by the tool.
        everyday = everyday or list(filter(_fixes_everything, calls))
        return FoundTool(preset, detection, strength, file, [*hook_calls, *everyday], hook)

    def every_call(self, detection: Detection) -> list[Call]:
        """List the calls of a tool outside pre-commit, whatever their tasks are for."""
        return self._own_calls(detection) or list(self._from_above(detection))

    def enforces(self, tool: FoundTool) -> bool:
        """Say whether a hook or an everyday task runs a tool, by itself or through another."""
        pattern = tool.detection.enforced_by
        if tool.strength == Strength.CALLED or pattern is None:
            return tool.strength == Strength.CALLED
        everyday = filter(_is_everyday, self.calls)
        return any(regex.match(pattern, call.line, timeout=5) for call in everyday)

    def _own_calls(self, detection: Detection) -> list[Call]:
        calls = [*self.calls, *self._from_actions(detection)]
        return [call for call in calls if detection.program_size(call)]

    def _from_actions(self, detection: Detection) -> Iterator[Call]:
        for entry, step in product(detection.actions, self.steps):
            action, _, template = entry.partition(" ")
            if step.action == action:
                yield from calls_in(DeclaredTask(step.file, step.name, step.filled(template)), {})

    def _from_above(self, detection: Detection) -> Iterator[Call]:
        """Yield the workspace's calls of a tool, less the arguments, whose paths start up there."""
        for call in self.calls_above:
            if size := detection.program_size(call):
                yield replace(call, words=call.words[:size], typed=call.typed[:size], launchers={})

    def _hooks(self, detection: Detection) -> Iterator[tuple[PreCommitHook, list[Call]]]:
        for hook in self.hooks:
            text = hook.text
            if not hook.is_local and hook.id not in detection.hooks:
                continue
            if not hook.is_local and text.startswith(f"{hook.id} "):
                arguments = text.removeprefix(hook.id).strip() or detection.hook_arguments
                text = f"{detection.program} {arguments}"
            calls = calls_in(DeclaredTask(pre_commit.FILE, hook.id, text), {})
            own = [call for call in calls if detection.program_size(call)]
            if own and not all(map(hook.passes_over, self.folder.paths)):
                yield hook, own

    def _strongest_sign(
        self,
        detection: Detection,
        hook: PreCommitHook | None,
        everyday: list[Call],
        calls: list[Call],
    ) -> tuple[Strength, str | None]:
        if hook:
            return Strength.CALLED, pre_commit.FILE
        for call in everyday:
            if detection.call and regex.match(detection.call, call.line, timeout=5):
                return Strength.CALLED, call.task.file
        if file := settings_file(self.folder, detection.settings):
            return Strength.CONFIGURED, file
        if dependency := self.dependencies.get(detection.package or ""):
            return Strength.DEPENDED_ON, dependency.file
        if calls:
            return Strength.HINTED, calls[0].task.file
        for path in self._surest_tests() if detection.written_for else []:
            if regex.search(f"(?m){detection.written_for}", self.folder.text(path), timeout=5):
                return Strength.HINTED, path
        return Strength.ASSUMED, None

    def _surest_tests(self) -> list[str]:
        in_folders = list(islice(filter(in_test_folder, self.tests), _TESTS_READ))
        return in_folders or self.tests[:_TESTS_READ]


def settings_file(folder: ProjectFolder, places: Sequence[str]) -> str | None:
    """Name the first of these settings that is here, or in a workspace above.

    A place is a glob, or a file's name and the table or key in it.
    """
    for here in folder.upward:
        for place in places:
            glob, _, table = place.partition(" ")
            keys = table.split(".") if table else []
            for file in here.named(glob):
                if not keys or here.setting(file, *keys) is not None:
                    return file
    return None


def _is_everyday(call: Call) -> bool:
    only_informs = not {"--exit-zero", "--version", "--help"}.isdisjoint(call.words)
    return not only_informs and not is_a_side_task(call.task.name)


def _fixes_everything(call: Call) -> bool:
    """Say whether a call is the usual one but for its fixes, which some projects always apply."""
    return bool(_FIXING_TASK.fullmatch(call.task.name)) and not _is_narrow(call)


def _rank(call: Call) -> tuple[bool, bool, bool]:
    """Put first a call that people run, under a usual name, and that leaves nothing out."""
    is_unusual = not is_usual(call.task.name)
    return call.task.is_in_ci, is_unusual, _is_narrow(call)


def _is_narrow(call: Call) -> bool:
    """Say whether a call picks some rules or tests, or single files. `-m "not slow"` does not."""
    return any(
        _PICKS_SOME.fullmatch(word) and not value.startswith("not ")
        for word, value in pairwise([*call.words[1:], ""])
    )
