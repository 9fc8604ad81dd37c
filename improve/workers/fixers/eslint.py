"""ESLint's own fixes. Its command line cannot fix one rule alone, so the edits that it lists are applied here."""

import codecs
import json
import shlex
from pathlib import Path
from typing import Any

from improve.text import count
from improve.workers.base import Job
from improve.workers.fixers.calls import Call
from improve.workers.fixers.node import NodeFixer
from improve.workers.fixers.rules import Edit, Finding, Fixed

# What in the measure command says how to report or fix, which is for us to say.
_OPTIONS = r"--format|-f|--output-file|-o|--fix-type"
_FLAGS = r"--fix|--fix-dry-run|--debug|--"
_BOM = codecs.BOM_UTF8.decode()


class ESLint(NodeFixer):
    name, tool, package = "eslint", "ESLint", "eslint"
    pattern = r"eslint(?:\.js)?"
    default = Call("eslint", ["."])

    def findings(self, job: Job) -> list[Finding]:
        site, call = self.locate(job)
        call = call.without(_OPTIONS, _FLAGS)
        (report := site.scratch / "eslint.json").unlink(
            missing_ok=True
        )  # a file, because plugins print
        ended = site.run(
            f"{call} --format json --output-file {shlex.quote(str(report))}", self.spec.timeout
        )
        try:
            files = json.loads(report.read_bytes())
        except (OSError, ValueError):
            raise self.failure(call, ended, site.stdout) from None
        return [
            _finding(site.folder / file["filePath"], message)
            for file in files
            for message in file["messages"]
        ]

    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        edits: dict[Path, list[Edit]] = {}
        for finding in findings:
            if finding.edit:
                edits.setdefault(finding.file, []).append(finding.edit)
        output = ""
        for file, its_edits in edits.items():
            try:
                file.write_bytes(edited(file.read_bytes().decode(), its_edits).encode())
                output += f"{file.name}: {count(len(its_edits), 'edit')}\n"
            except UnicodeError:
                output += f"{file.name}: left alone, because it is not UTF-8\n"
        return Fixed(output)


def _finding(file: Path, message: dict[str, Any]) -> Finding:
    fix = message.get("fix")
    return Finding(
        rule=message.get("ruleId")
        or "unused-directives",  # the only fixable finding without a rule
        file=file,
        fix="safe" if fix else "",
        metric="errors" if message["severity"] == 2 else "warnings",
        edit=Edit(fix["range"][0], fix["range"][1], fix["text"]) if fix else None,
    )


def edited(source: str, edits: list[Edit]) -> str:
    """Offsets count UTF-16 units, and a byte order mark is at -1. Of two edits that touch, the later must wait."""
    shift = int(source.startswith(_BOM))
    units, pieces, done = source.encode("utf-16-le"), [], -1
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if (start := edit.start + shift) > done:
            pieces += [
                units[2 * max(done, 0) : 2 * start],
                edit.text.encode("utf-16-le", "surrogatepass"),
            ]
            done = edit.end + shift
    return b"".join([*pieces, units[2 * max(done, 0) :]]).decode("utf-16-le")
