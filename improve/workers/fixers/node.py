"""Runs a JavaScript linter from the project's own packages, and fixes its findings in passes."""

import re
from abc import abstractmethod
from dataclasses import replace

from improve.process import Exit, Site, read_tail
from improve.project.commands import commands_in
from improve.project.folder import ProjectFolder
from improve.project.managers import install_command
from improve.project.programs import name_of
from improve.project.scripts import with_scripts
from improve.text import one_line
from improve.workers.base import Job
from improve.workers.failures import NotInstalled, Unavailable
from improve.workers.fixers.invocation import Invocation, find_invocation
from improve.workers.fixers.rules import Finding, Fixed, RuleFixer
from improve.workspace.node import with_package_programs

_PASSES = 10  # as many as ESLint itself makes
_OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_yes": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "NO_COLOR": "1",
}
_MISSING = re.compile(
    r"ENOTCACHED|canceled due to missing packages|Could not find an existing|Command \S+ not found"
)


def never_downloading(program: str, binary: str) -> str:
    """Rewrite the words that launch a tool, so that they only run a copy that is installed."""
    typed = [
        word for command in commands_in(program, substitutions=False) for word in command.typed
    ]
    words: list[str] = []
    for word in typed:
        previous = name_of(words[-1]) if words else ""
        if word == "dlx" and previous in ("pnpm", "yarn"):
            return " ".join([*words, "exec", binary])
        if name_of(word) == "pnpx":
            return " ".join([*words, word.removesuffix("pnpx") + "pnpm", "exec", binary])
        if word in ("-y", "--yes", "--no-install") or word.startswith("DEBUG="):
            continue
        words.append(word)
        if name_of(word) in ("npx", "bunx") or (previous, word) == ("bun", "x"):
            words.append("--no-install")
    return " ".join(words)


class NodeFixer(RuleFixer):
    """A fixer whose linter is an npm package."""

    package: str
    pattern: str  # of the program's name
    subcommands = ""
    default: Invocation  # for when the measure command does not call the tool

    @abstractmethod
    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        """Make one pass of fixes, which may leave some of the findings."""

    def fix(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        rules = {finding.rule for finding in chosen}
        files = {finding.file for finding in chosen}
        kinds = {(finding.rule, finding.fix) for finding in chosen}
        waiting = {(finding.rule, finding.file) for finding in fixable if finding.rule not in rules}

        def is_for_this_attempt(finding: Finding) -> bool:
            if finding.file not in files or (finding.rule, finding.file) in waiting:
                return False
            return finding.fix == "safe" or (finding.rule, finding.fix) in kinds

        output = ""
        for _ in range(_PASSES):
            before = [file.read_bytes() for file in files]
            fixed = self.apply(job, chosen)
            output += fixed.output
            if fixed.crash or before == [file.read_bytes() for file in files]:
                return Fixed(output, fixed.crash)
            try:
                chosen = list(filter(is_for_this_attempt, self.in_scope(job)))
            except Unavailable as why:  # the fix broke the tool's own settings
                return Fixed(output, str(why))
            if not chosen:
                break
        return Fixed(output)

    def locate(self, job: Job) -> tuple[Site, Invocation]:
        """Find where and how the measurement calls the tool."""
        site = job.untrusted.adding(_OFFLINE)
        command = job.recipe.measure.command
        written_out = with_scripts(command, site.folder)
        found = find_invocation(written_out, self.pattern, self.subcommands)
        call = found or self.default
        site = call.after_its_cds(site)
        if written_out != command:  # a package manager runs it
            site = site.adding(with_package_programs(site.env, site.folder))
        return site, replace(call, program=never_downloading(call.program, self.name))

    def failure(self, call: Invocation, ended: Exit, site: Site) -> Unavailable:
        text = read_tail(site.stdout)
        said = one_line(text, 200)
        if ended.could_not_start or _MISSING.search(text):
            install = install_command(ProjectFolder(site.folder), "npm", self.package)
            return NotInstalled(f"{self.tool} is not installed ({said}). Run `{install}`.")
        return Unavailable(
            f"`{call}` {ended} without listing findings ({said}). Mend its settings."
        )
