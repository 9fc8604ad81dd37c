"""Applies Biome's own fixes. Its formatter and its import sorting are rules like the others."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from improve.process import Site, read_tail
from improve.recipe.worker import WorkerSpec
from improve.text import as_displayed, decode
from improve.workers.base import Job
from improve.workers.fixers.invocation import Invocation
from improve.workers.fixers.node import NodeFixer
from improve.workers.fixers.rules import Finding, Fixed

# What in the measure command says how to report or fix, which is for us to say.
_OPTIONS = r"--(?:reporter|reporter-file|max-diagnostics|colors)"
_FLAGS = r"--(?:write|fix|unsafe|apply|apply-unsafe|verbose|watch|error-on-warnings)"
# What in it chooses rules and files, which a fix of one rule in named files does itself.
_CHOOSING_OPTIONS = r"--(?:only|skip|since|(?:linter|formatter)-enabled)"
_CHOOSING_FLAGS = r"--(?:staged|changed)"
_NO_VALUE = r"--(?:use-server|skip-(?:parse-)?errors|no-errors-on-unmatched|profile-.*)"
# Of Biome 2's reporters, only the default one says which findings have a fix, and of which kind.
_HEADER = re.compile(
    r"^(?:(?P<file>\S.*?)(?::\d+:\d+)? )?(?P<rule>[a-z][\w/]*)(?: +[A-Z]+)* +━+$", re.M
)
_METRICS = {"×": "errors", "✖": "errors", "!": "warnings", "⚠": "warnings"}
_BATCH = 200  # files in one call; Linux allows a shell command 128 KB


class Biome(NodeFixer):
    """The `biome` worker."""

    name = "biome"
    tool = "Biome"
    package = "@biomejs/biome"
    pattern = "biome"
    subcommands = "check|ci|lint|format"
    default = Invocation("biome", ["check", "."])

    def findings(self, job: Job) -> list[Finding]:
        site, call = self.locate(job)
        call = call.without(_OPTIONS, _FLAGS)
        ended = site.run(f"{call} --max-diagnostics=none --colors=off", self.spec.timeout)
        text = as_displayed(decode(site.stdout.read_bytes()))
        if ended.abnormal or not re.search(r"^Checked \d+ files? in ", text, re.M):
            raise self.failure(call, ended, site)
        return list(_findings(text, site.folder))

    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        site, call = self.locate(job)
        rules = {finding.rule for finding in findings}
        output = ""
        for rule in sorted(rules, key=lambda rule: (rule == "format", rule)):
            its_own = [finding for finding in findings if finding.rule == rule]
            command = self._fix_command(site, call, rule)
            if any(finding.fix == "unsafe" for finding in its_own):
                command += " --unsafe"
            # Files by name, because `--only` turns a rule on even where the settings turn it off.
            files = sorted({f"./{finding.file.relative_to(site.folder)}" for finding in its_own})
            for start in range(0, len(files), _BATCH):
                some_files = shlex.join(files[start : start + _BATCH])
                ended = site.run(f"{command} {some_files}", self.spec.timeout)
                output += read_tail(site.stdout, 20_000)
                if ended.abnormal or ended.code > 1:
                    return Fixed(output, f"biome {ended}")
        return Fixed(output)

    def _fix_command(self, site: Site, call: Invocation, rule: str) -> str:
        """Write the command that fixes one rule, with the measurement's options that it takes."""
        subcommand = _subcommand_for(rule)
        call = call.without(_OPTIONS, _FLAGS).without(_CHOOSING_OPTIONS, _CHOOSING_FLAGS)
        options = list(_options(call))
        known = []
        if options or subcommand == "check":
            site.run(f"{call.program} {subcommand} --help", self.spec.timeout)
            known = re.findall(r"--[\w-]+", read_tail(site.stdout))
        words = [option for option in options if option.partition("=")[0] in known]
        if subcommand == "check":
            words += ["--linter-enabled=false", "--formatter-enabled=false"]
        if subcommand == "lint" or (subcommand == "check" and "--only" in known):
            words.append(f"--only={rule.removeprefix('lint/')}")
        return " ".join([call.program, subcommand, "--write", "--colors=off", *words])


def _subcommand_for(rule: str) -> str:
    if rule == "format":
        return "format"
    return "lint" if rule.startswith("lint/") else "check"


def _options(call: Invocation) -> Iterator[str]:
    """Yield each option as one word, and leave out the paths."""
    words = iter(call.arguments)
    for word in words:
        if not word.startswith("--") or word == "--":
            continue
        is_whole = "=" in word or re.fullmatch(_NO_VALUE, word)
        yield word if is_whole else f"{word}={next(words, '')}"


def _findings(text: str, folder: Path) -> Iterator[Finding]:
    headers = list(_HEADER.finditer(text))
    ends = [*(header.start() for header in headers[1:]), len(text)]
    for header, end in zip(headers, ends, strict=False):
        if not header["file"] or not (folder / header["file"]).is_file():
            continue
        body = text[header.end() : end]
        metric = _METRICS.get(body.lstrip()[:1], "infos")
        fix = _kind_of_fix(header["rule"], body)
        yield Finding(header["rule"], folder / header["file"], fix, metric=metric)


def _kind_of_fix(rule: str, body: str) -> str:
    if rule in ("format", "organizeImports"):
        return "safe"
    offer = re.search(r"^  [iℹ] (Safe|Unsafe) fix:", body, re.M)
    return offer[1].lower() if offer else ""


def create(spec: WorkerSpec) -> Biome:
    return Biome(spec)
