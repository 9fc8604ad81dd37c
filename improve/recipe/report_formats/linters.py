"""The reports of linters: SARIF, and Ruff's JSON."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from improve.project.settings import list_in, table_in
from improve.recipe.report_formats.base import BadReport, Parsed, ReportedFinding, read_json

_UNPARSED = (None, "invalid-syntax", "syntax-error", "E999", "E902", "E0001")
_HIDDEN_FINDINGS = "shows a file that could not be parsed, which hides its findings"
_NO_FAULT = ("pass", "notapplicable", "informational", "open", "review")  # SARIF 2.1.0, 3.27.9

_Object = dict[str, Any]


def ruff_json(path: Path) -> Parsed:
    findings = read_json(path)
    if not isinstance(findings, list):
        raise TypeError
    if any(finding["code"] in _UNPARSED for finding in findings):
        raise BadReport(_HIDDEN_FINDINGS)
    return Parsed({"errors": len(findings)}, findings=list(map(_of_ruff, findings)))


def _of_ruff(finding: _Object) -> ReportedFinding:
    path = str(finding.get("filename", ""))
    line = _line(table_in(finding.get("location")).get("row"))
    return ReportedFinding(path, line, str(finding["code"]), str(finding.get("message", "")))


def _line(value: Any) -> int:
    return value if isinstance(value, int) else 0


def sarif(path: Path) -> Parsed:
    runs = read_json(path)["runs"]
    if not runs:
        raise BadReport("holds no run")
    results = [found for run in runs for found in _results(run)]
    levels = Counter(level for level, _ in results)
    findings = [_of_sarif(result) for level, result in results if level in ("error", "warning")]
    return Parsed({"errors": levels["error"], "warnings": levels["warning"]}, findings=findings)


def _of_sarif(result: _Object) -> ReportedFinding:
    first = next(iter(list_in(result.get("locations"))), None)
    place = table_in(table_in(first).get("physicalLocation"))
    address = str(table_in(place.get("artifactLocation")).get("uri", ""))
    return ReportedFinding(
        path=unquote(address.removeprefix("file://")),
        line=_line(table_in(place.get("region")).get("startLine")),
        rule=str(result.get("ruleId") or table_in(result.get("rule")).get("id", "")),
        message=str(table_in(result.get("message")).get("text", "")),
    )


def _results(run: _Object) -> Iterator[tuple[str, _Object]]:
    """Yield each finding that stands, after its level."""
    if not all(call.get("executionSuccessful", True) for call in run.get("invocations") or []):
        raise BadReport("says that the tool did not finish")
    rules = _Rules(run)
    for result in run["results"]:
        if result.get("ruleId", "") in _UNPARSED:
            raise BadReport(_HIDDEN_FINDINGS)
        if not _stands(result):
            continue
        level = (result.get("level") or rules.level_for(result) or "").lower()
        # With no known level, "error" cannot make `errors == 0` falsely true.
        yield (level if level in ("warning", "note", "none") else "error"), result


def _stands(result: _Object) -> bool:
    """Say whether a result is a fault that is still there, and that nobody has waved through."""
    if _word(result, "kind") in _NO_FAULT or _word(result, "baselineState") == "absent":
        return False
    # Drafts of the standard said `state`, and some tools still do.
    suppressions = result.get("suppressions") or []
    states = {_word(it, "status") or _word(it, "state") or "accepted" for it in suppressions}
    return states != {"accepted"}


def _word(parent: _Object, key: str) -> str:
    return str(parent.get(key) or "").lower()


class _Rules:
    """The rules of a run, which belong to the tool's driver or to one of its extensions."""

    def __init__(self, run: _Object) -> None:
        tool = run.get("tool", {})
        self.driver: _Object = tool.get("driver", {})
        self.extensions: list[_Object] = tool.get("extensions") or []
        self.by_id: dict[str, _Object] = {}
        for component in (*self.extensions, self.driver):
            self.by_id |= {rule.get("id"): rule for rule in component.get("rules") or []}
        self.overridden: dict[str | None, str] = {}  # levels by rule id
        for call in run.get("invocations") or []:
            for override in call.get("ruleConfigurationOverrides") or []:
                rule_id = self._rule(override["descriptor"]).get("id")
                if rule_id and "level" in override["configuration"]:
                    self.overridden[rule_id] = override["configuration"]["level"]

    def level_for(self, result: _Object) -> str | None:
        reference = {"id": result.get("ruleId"), "index": result.get("ruleIndex", -1)}
        rule = self._rule(reference | (result.get("rule") or {}))
        usual: str | None = rule.get("defaultConfiguration", {}).get("level")
        return self.overridden.get(rule.get("id"), usual)

    def _rule(self, reference: _Object) -> _Object:
        extension = reference.get("toolComponent", {}).get("index", -1)
        component = self.extensions[extension] if extension >= 0 else self.driver
        rules: list[_Object] = component.get("rules") or []
        index: int = reference.get("index", -1)
        if 0 <= index < len(rules):
            return rules[index]
        rule_id = reference.get("id")
        if not rule_id:
            return {}
        # An id may name a case of a rule, as in `CA5350/md5`.
        unlisted = {"id": rule_id}
        return self.by_id.get(rule_id) or self.by_id.get(rule_id.rpartition("/")[0], unlisted)
