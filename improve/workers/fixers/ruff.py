"""Applies Ruff's own fixes."""

import json
import re
import shlex

from improve.process import Site, read_tail
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.project.runtimes import oldest_python
from improve.recipe.worker import WorkerSpec
from improve.text import one_line
from improve.workers.base import Job
from improve.workers.failures import NotInstalled, Unavailable
from improve.workers.fixers.invocation import Invocation, find_invocation
from improve.workers.fixers.rules import Finding, Fixed, RuleFixer

_OLDEST_TARGET = (3, 7)
# What in the measure command says how to report or fix, which is for us to say.
_OPTIONS = r"--(?:output-format|output-file|(?:extend-)?fixable)|-o"
_FLAGS = (
    r"--(?:no-)?(?:fix|fix-only|unsafe-fixes|show-fixes)"
    r"|--(?:statistics|diff|quiet|silent|exit-.*)|-[qse]"
)
_TARGET_IS_SET = re.compile(r"^linter\.\w*target_version = (?!none|\{)", re.M)


def ruff_call(measure_command: str) -> Invocation:
    """Give the measurement's own `ruff check`, with its rules and paths."""
    call = find_invocation(measure_command, "ruff", "check")
    return call.without(_OPTIONS, _FLAGS) if call else Invocation("ruff", ["check"])


def _site(job: Job) -> Site:
    return ruff_call(job.recipe.measure.command).after_its_cds(job.untrusted)


class Ruff(RuleFixer):
    """The `ruff` worker."""

    name = "ruff"
    tool = "Ruff"
    _call: str | None = None

    def findings(self, job: Job) -> list[Finding]:
        self._call = self._call or self._build_call(job)
        site = _site(job)
        ended = site.run(
            f"{self._call} --no-fix --no-fix-only --output-format json",
            self.spec.timeout,
            split=True,
        )
        said = one_line(read_tail(site.stderr), 200)
        if ended.could_not_start:
            install = install_command(ProjectFolder(site.folder), "pip", "ruff")
            raise NotInstalled(f"Ruff is not installed ({said}). Run `{install}`.")
        try:
            found = json.loads(site.stdout.read_bytes())
        except ValueError:
            raise Unavailable(
                f"`{self._call}` {ended} without listing findings ({said}). Mend its settings."
            ) from None
        return [
            Finding(
                rule=entry["code"],
                file=site.folder / entry["filename"],
                fix=str((entry.get("fix") or {}).get("applicability", "")).lower(),
                title=entry.get("name") or "",
            )
            for entry in found
        ]

    def fix(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        # A rule with nothing to fix now stays on, for what this fix exposes, such as an import
        # that it leaves unused.
        others = {finding.rule for finding in fixable} - {finding.rule for finding in chosen}
        only = f"--unfixable {shlex.quote(','.join(sorted(others)))}" if others else ""
        site = _site(job)
        ended = site.run(f"{self._call} --fix-only --show-fixes {only}", self.spec.timeout)
        crashed = ended.abnormal or ended.code > 1
        return Fixed(read_tail(site.stdout), f"ruff {ended}" if crashed else None)

    def _build_call(self, job: Job) -> str:
        call = str(ruff_call(job.recipe.measure.command))
        site = _site(job)
        # Ruff reads `requires-python` in pyproject.toml only, and else assumes a recent Python.
        oldest = oldest_python(site.folder, job.root)
        if oldest and "--target-version" not in call:
            site.run(f"{call} --show-settings", self.spec.timeout)
            if not _TARGET_IS_SET.search(read_tail(site.stdout)):
                major, minor = max(oldest, _OLDEST_TARGET)
                call += f" --target-version py{major}{minor}"
        return f"{call} {'--unsafe-fixes' if self.spec.unsafe else '--no-unsafe-fixes'}"


def create(spec: WorkerSpec) -> Ruff:
    return Ruff(spec)
