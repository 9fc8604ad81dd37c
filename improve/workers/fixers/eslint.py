"""Applies the edits that ESLint lists, since its command line cannot fix one rule alone."""

import codecs
import json
import shlex
from pathlib import Path
from typing import Any

from improve.recipe.measure import NOTHING_LISTED, REPORTS_VARIABLE
from improve.recipe.worker import WorkerSpec
from improve.text import count, decode
from improve.workers.base import Job
from improve.workers.fixers.invocation import Invocation
from improve.workers.fixers.node import NodeFixer
from improve.workers.fixers.rules import Finding, Fixed, TextEdit

# What in the measure command says how to report or fix, which is for us to say.
_OPTIONS = r"--format|-f|--output-file|-o|--fix-type"
_FLAGS = r"--fix|--fix-dry-run|--debug|--"
_BOM = codecs.BOM_UTF8.decode()


class ESLint(NodeFixer):
    """The `eslint` worker."""

    name = "eslint"
    tool = "ESLint"
    package = "eslint"
    pattern = r"eslint(?:\.js)?"
    default = Invocation("eslint", ["."])

    def findings(self, job: Job) -> list[Finding]:
        site, call = self.locate(job)
        call = call.without(_OPTIONS, _FLAGS)
        report = site.scratch / "eslint.json"  # a file, because plugins print
        report.unlink(missing_ok=True)
        if NOTHING_LISTED in str(call):  # the measure command writes it before this call
            (site.scratch / NOTHING_LISTED).write_text("{}")
            site = site.adding({REPORTS_VARIABLE: str(site.scratch)})
        ended = site.run(
            f"{call} --format json --output-file {shlex.quote(str(report))}", self.spec.timeout
        )
        try:
            files = json.loads(report.read_bytes())
        except (OSError, ValueError):
            raise self.failure(call, ended, site) from None
        return [
            _finding(site.folder / file["filePath"], message)
            for file in files
            for message in file["messages"]
        ]

    def apply(self, job: Job, findings: list[Finding]) -> Fixed:
        edits: dict[Path, list[TextEdit]] = {}
        for finding in findings:
            if finding.edit:
                edits.setdefault(finding.file, []).append(finding.edit)
        output = ""
        for file, its_edits in edits.items():
            try:
                source = decode(file.read_bytes(), "utf-8", strict=True)  # with its BOM
                file.write_bytes(edited(source, its_edits).encode())
                output += f"{file.name}: {count(len(its_edits), 'edit')}\n"
            except UnicodeError:
                output += f"{file.name}: left alone, because it is not UTF-8\n"
        return Fixed(output)


def _finding(file: Path, message: dict[str, Any]) -> Finding:
    fix = message.get("fix")
    rule = message.get("ruleId") or "unused-directives"  # the only fixable finding without a rule
    return Finding(
        rule=rule,
        file=file,
        fix="safe" if fix else "",
        metric="errors" if message["severity"] == 2 else "warnings",
        edit=TextEdit(fix["range"][0], fix["range"][1], fix["text"]) if fix else None,
    )


def edited(source: str, edits: list[TextEdit]) -> str:
    """Apply edits to a file's text. Of two that touch, the later must wait for another pass."""
    # ESLint's offsets count UTF-16 units, and a byte order mark is at -1.
    shift = 1 if source.startswith(_BOM) else 0
    units = source.encode("utf-16-le")
    pieces: list[bytes] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        start = edit.start + shift
        if start < 0 or (pieces and start <= done):
            continue
        pieces.append(units[2 * done : 2 * start])
        pieces.append(edit.text.encode("utf-16-le", "surrogatepass"))
        done = edit.end + shift
    pieces.append(units[2 * done :])
    return decode(b"".join(pieces), "utf-16-le", strict=True)


def create(spec: WorkerSpec) -> ESLint:
    return ESLint(spec)
