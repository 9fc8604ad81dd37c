"""JUnit XML, in the dialects that test runners write."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from improve.recipe.report_formats.base import BadReport, Parsed, XmlElement, read_xml

# GoogleTest and CTest give these in an attribute, where others use a child element.
_NOT_RUN = {"notrun", "disabled", "skipped", "suppressed", "ignored", "pending"}
_FAILED = {"fail", "failed", "failure", "error"}
# CTest fails a test that it cannot start, yet writes it as skipped.
_COULD_NOT_START = (
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
)


@dataclass(frozen=True)
class _Case:
    name: str
    state: str  # pass, fail or skip


def junit(path: Path) -> Parsed:
    cases: list[_Case] = []
    by_suite: dict[XmlElement | None, list[_Case]] = {}
    children: set[str] = set()  # the tags within the case that is being read
    declares_failures = False
    for element in read_xml(path):
        attributes = element.attributes
        if element.tag == "testcase":
            case = _Case(_name(element), _state(element, children))
            by_suite.setdefault(element.parent, []).append(case)
            children = set()
        elif element.tag == "testsuite":
            cases += _without_reruns(by_suite.pop(element, []), attributes.get("tests"))
            failures = sum(int(attributes.get(key) or 0) for key in ("failures", "errors"))
            declares_failures = declares_failures or failures > 0
        elif around := element.inside("testcase"):
            if element.tag == "error" and attributes.get("message") == "collection failure":
                raise BadReport(f"shows a test file that could not be loaded ({_name(around)})")
            could_not_start = attributes.get("message") in _COULD_NOT_START
            children.add("error" if element.tag == "skipped" and could_not_start else element.tag)
        elif element.tag in ("failure", "error"):
            declares_failures = True
        elif element.parent is None and element.tag != "testsuites" and not (cases or by_suite):
            raise ValueError(element.tag)
    for outside_a_suite in by_suite.values():
        cases += outside_a_suite

    passed = Counter(case.name for case in cases if case.state == "pass")
    failed = Counter(case.name for case in cases if case.state == "fail")
    if declares_failures and not failed:
        raise BadReport("shows a suite that failed before its tests ran")
    metrics: dict[str, float] = {"pass": passed.total(), "fail": failed.total()}
    # One of several files may hold no test, as Surefire's does for a class of nested classes.
    return Parsed(metrics if cases else {}, dict(passed), dict(failed))


def _name(case: XmlElement) -> str:
    parts = [case.attributes.get(key) for key in ("classname", "name")]
    return "::".join(part for part in parts if part)


def _state(case: XmlElement, children: set[str]) -> str:
    words = {case.attributes.get(key, "").lower() for key in ("status", "result")} | children
    if words & _FAILED:
        return "fail"
    return "skip" if words & _NOT_RUN else "pass"


def _without_reruns(cases: list[_Case], declared: str | None) -> list[_Case]:
    """Leave one case for each test, if the suite lists more cases than it says that it has.

    pytest-rerunfailures writes each try that it repeats as a case that looks like a pass.
    """
    if not declared or int(declared) >= len(cases):
        return cases
    by_name: dict[str, _Case] = {}
    for case in cases:
        earlier = by_name.get(case.name)
        if earlier is None or earlier.state != "fail":
            by_name[case.name] = case
    return list(by_name.values())
