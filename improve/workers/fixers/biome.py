"""Biome's own fixes. Its formatter and its import sorting are rules like the others."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from improve.process import Site, read_tail
from improve.text import as_displayed
from improve.workers.base import Job
from improve.workers.fixers.calls import Call
from improve.workers.fixers.node import NodeFixer
from improve.workers.fixers.rules import Finding, Fixed

# What in the measure command says how to report or fix, which is for us to say.
_OPTIONS = r"--(?:reporter|reporter-file|max-diagnostics|colors)"
_FLAGS = r"--(?:write|fix|unsafe|apply|apply-unsafe|verbose|watch|error-on-warnings)"
_CHOOSING = r"--(?:only|skip|since|(?:linter|formatter)-enabled)", r"--(?:staged|changed)"
_NO_VALUE = r"--(?:use-server|skip-(?:parse-)?errors|no-errors-on-unmatched|profile-.*)"
# The default reporter is the only one of Biome 2 that says which findings have a fix, and of which kind.
_HEADER = re.compile(
    r"^(?:(?P<file>\S.*?)(?::\d+:\d+)? )?(?P<rule>[a-z][\w/]*)(?: +[A-Z]+)* +━+$", re.M
)
_METRICS = {"×": "errors", "✖": "errors", "!": "warnings", "⚠": "warnings"}
_BATCH = 200  # files in one call; Linux allows a shell command 128 KB


class Biome(NodeFixer):
    name, tool, package = "biome", "Biome", "@biomejs/biome"
    pattern, subcommands = "biome", "check|ci|lint|format"
    default = Call("biome", ["check", "."])

    def findings(self, job: Job) -> list[Finding]:
        site, call = self.locate(job)
        call = call.without(_OPTIONS, _FLAGS)
        ended = site.run(f"{call} --max-diagnostics=none --colors=off", self.spec.timeout)
        text = as_displayed(site.stdout.read_text("utf-8", "replace"))
        if ended.abnormal or not re.search(r"^Checked \d+ files? in ", text, re.M):
            raise self.failure(call, ended, site.stdout)
        return list(_findings(text, site.folder))

    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        site, call = self.locate(job)
        output = ""
        for rule in sorted(
            {finding.rule for finding in findings}, key=lambda rule: (rule == "format", rule)
        ):
            its_own = [finding for finding in findings if finding.rule == rule]
            command = self._writing(site, call, rule) + " --unsafe" * any(
                f.fix == "unsafe" for f in its_own
            )
            # Files by name, because `--only` turns a rule on even where the settings turn it off.
            files = sorted({f"./{finding.file.relative_to(site.folder)}" for finding in its_own})
            for start in range(0, len(files), _BATCH):
                ended = site.run(
                    f"{command} {shlex.join(files[start : start + _BATCH])}", self.spec.timeout
                )
                output += read_tail(site.stdout, 20_000)
                if ended.abnormal or ended.code > 1:
                    return Fixed(output, f"biome {ended}")
        return Fixed(output)

    def _writing(self, site: Site, call: Call, rule: str) -> str:
        """The command that fixes one rule, with those of the measurement's options that its subcommand takes."""
        subcommand = (
            "format" if rule == "format" else "lint" if rule.startswith("lint/") else "check"
        )
        options, known = list(_options(call.without(_OPTIONS, _FLAGS).without(*_CHOOSING))), []
        if options or subcommand == "check":
            site.run(f"{call.program} {subcommand} --help", self.spec.timeout)
            known = re.findall(r"--[\w-]+", read_tail(site.stdout))
        words = [option for option in options if option.partition("=")[0] in known]
        if subcommand == "check":
            words += ["--linter-enabled=false", "--formatter-enabled=false"]
        if subcommand == "lint" or (subcommand == "check" and "--only" in known):
            words.append(f"--only={rule.removeprefix('lint/')}")
        return " ".join([call.program, subcommand, "--write", "--colors=off", *words])


def _options(call: Call) -> Iterator[str]:
    """Each as one word, without the paths."""
    words = iter(call.words)
    for word in words:
        if word.startswith("--") and word != "--":
            yield (
                word
                if "=" in word or re.fullmatch(_NO_VALUE, word)
                else f"{word}={next(words, '')}"
            )


def _findings(text: str, folder: Path) -> Iterator[Finding]:
    headers = list(_HEADER.finditer(text))
    for header, following in zip(headers, [*headers[1:], None], strict=False):
        if not header["file"] or not (file := folder / header["file"]).is_file():
            continue
        body = text[header.end() : following.start() if following else None]
        offer = re.search(r"^  [iℹ] (Safe|Unsafe) fix:", body, re.M)
        fix = (
            "safe"
            if header["rule"] in ("format", "organizeImports")
            else offer[1].lower()
            if offer
            else ""
        )
        yield Finding(header["rule"], file, fix, metric=_METRICS.get(body.lstrip()[:1], "infos"))
