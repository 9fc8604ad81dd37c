"""What the JavaScript linters share: running from the project's packages, and fixing in passes."""

import json
import os
import re
from abc import abstractmethod
from dataclasses import replace
from pathlib import Path

from improve.process import Exit, Site, read_tail
from improve.text import one_line
from improve.workers.base import Job, NotInstalled, Unavailable
from improve.workers.fixers.calls import Call, find_call
from improve.workers.fixers.rules import Finding, Fixed, RuleFixer

_PASSES = 10  # as many as ESLint itself makes
_OFFLINE = {
    "npm_config_offline": "true",
    "npm_config_yes": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "NO_COLOR": "1",
}
_SCRIPT = re.compile(
    r"\b(?:npm|pnpm|yarn|bun)(?: +(?:run|run-script|-s|--silent))* +([\w:.-]+)(?: +(?:-s|--silent)\b)?(?: +--(?= ))?"
)
_MISSING = re.compile(
    r"ENOTCACHED|canceled due to missing packages|Could not find an existing|Command \S+ not found"
)


def with_scripts(command: str, folder: Path) -> str:
    """The command, with the text of each package.json script in place of its call."""
    try:
        scripts = dict(json.loads((folder / "package.json").read_bytes())["scripts"])
    except (OSError, ValueError, LookupError, TypeError):
        return command
    for _ in range(3):  # a script may call another
        command = _SCRIPT.sub(lambda call: str(scripts.get(call[1], call[0])), command)
    return command


def never_downloading(program: str, binary: str) -> str:
    program = re.sub(r"\bDEBUG=\S+ +| +(?:-y|--yes|--no-install)(?= )", "", program)
    program = re.sub(
        r"\b(?:(pnpm|yarn) +dlx|pnpx) .*",
        lambda call: f"{call[1] or 'pnpm'} exec {binary}",
        program,
    )
    return re.sub(r"\b(npx|bunx|bun +x)(?= )", r"\1 --no-install", program)


class NodeFixer(RuleFixer):
    package: str
    pattern: str  # of the program's name
    subcommands = ""
    default: Call

    @abstractmethod
    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        """One pass, which may leave some of them."""

    def fix(self, job: Job, chosen: list[Finding], fixable: list[Finding]) -> Fixed:
        rules, output = {finding.rule for finding in chosen}, ""
        waiting = {(finding.rule, finding.file) for finding in fixable if finding.rule not in rules}
        files, kinds = (
            {finding.file for finding in chosen},
            {(finding.rule, finding.fix) for finding in chosen},
        )
        for _ in range(_PASSES):
            before = [file.read_bytes() for file in files]
            fixed = self.apply(job, chosen)
            output += fixed.output
            if fixed.crash or before == [file.read_bytes() for file in files]:
                return Fixed(output, fixed.crash)
            try:
                left = [
                    f
                    for f in self.in_scope(job)
                    if f.file in files and (f.rule, f.file) not in waiting
                ]
            except Unavailable as why:  # the fix broke the tool's own settings
                return Fixed(output, str(why))
            if not (chosen := [f for f in left if f.fix == "safe" or (f.rule, f.fix) in kinds]):
                break
        return Fixed(output)

    def locate(self, job: Job) -> tuple[Site, Call]:
        """Where and how the measurement calls the tool."""
        site, command = job.untrusted.adding(_OFFLINE), job.recipe.measure.command
        call = find_call(
            expanded := with_scripts(command, site.folder), self.pattern, self.subcommands
        )
        for folder in re.findall(
            r"""(?:^|[;&(\n])\s*cd +["']?([^;&|\n"']+?)["']? *(?=&&|;|\n)""",
            call.before if call else "",
        ):
            if (site.folder / folder).is_dir():
                site = replace(site, folder=site.folder / folder)
        if call is None or expanded != command:  # as a package manager does for a script
            folders = [
                folder
                for folder in (site.folder, *site.folder.parents)
                if folder.is_relative_to(job.root)
            ]
            bins = [str(folder / "node_modules" / ".bin") for folder in folders]
            site = site.adding({"PATH": os.pathsep.join([*bins, site.env["PATH"]])})
        call = call or self.default
        return site, replace(call, program=never_downloading(call.program, self.name))

    def failure(self, call: Call, ended: Exit, output: Path) -> Unavailable:
        text = read_tail(output)
        said = one_line(text, 200)
        if ended.code in (126, 127) or _MISSING.search(text):
            return NotInstalled(
                f"{self.tool} is not installed ({said}). "
                f"Install the project's dependencies, or run `npm install -D {self.package}`."
            )
        return Unavailable(
            f"`{call}` {ended} without listing findings ({said}). Mend its settings."
        )
