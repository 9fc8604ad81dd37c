"""The coverage formats in XML: Cobertura, JaCoCo and Clover."""

import posixpath
import re
from pathlib import Path

from improve.recipe.report_formats.base import XmlElement, read_xml
from improve.recipe.report_formats.coverage import CoverageReport, Covered, FileCoverage
from improve.recipe.report_formats.sources import SourceFinder

_CONDITIONS = re.compile(r"\((\d+)/(\d+)\)")  # as in "50% (1/2)"
_JVM_ROOTS = tuple(f"src/main/{language}" for language in ("java", "kotlin", "scala", "groovy"))


def cobertura(path: Path, sources: SourceFinder) -> CoverageReport:
    report = CoverageReport()
    roots: list[str] = []
    file = FileCoverage("")
    for element in read_xml(path):
        attributes = element.attributes
        if element.tag == "source":
            roots.append(element.text.strip())
        elif element.tag == "line" and not element.inside("method"):  # the class lists it too
            number = int(attributes["number"])
            file.statements.add(number, Covered.of_one(float(attributes["hits"]) > 0))
            if conditions := _CONDITIONS.search(attributes.get("condition-coverage", "")):
                file.branches.add(number, Covered(int(conditions[1]), int(conditions[2])))
        elif element.tag == "class":
            file.path = sources.find(attributes["filename"], path, roots)
            report.files.append(file)
            file = FileCoverage("")
        elif element.tag == "coverage":
            report.statements = _share(element, "lines-covered", "lines-valid")
            report.branches = _share(element, "branches-covered", "branches-valid")
            if report.statements is None:
                report.rate = float(attributes["line-rate"])
    return report


def jacoco(path: Path, sources: SourceFinder) -> CoverageReport:
    report = CoverageReport()
    file = FileCoverage("")
    for element in read_xml(path, "report"):
        attributes = element.attributes
        if element.tag == "line":
            number = int(attributes["nr"])
            # These count the covered instructions, and the covered and missed branches.
            ran, taken, missed = (int(attributes.get(key, 0)) for key in ("ci", "cb", "mb"))
            file.statements.add(number, Covered.of_one(ran > 0))
            file.branches.add(number, Covered(taken, taken + missed))
        elif element.tag == "sourcefile" and element.parent:
            name = posixpath.join(element.parent.attributes["name"], attributes["name"])
            file.path = sources.find(name, path, _jvm_roots(element))
            report.files.append(file)
            file = FileCoverage("")
        elif element.tag == "counter" and element.is_child_of("report"):
            covered = int(attributes["covered"])
            share = Covered(covered, covered + int(attributes["missed"]))
            if attributes["type"] == "LINE":
                report.statements = share
            elif attributes["type"] == "BRANCH":
                report.branches = share
    return report


def _jvm_roots(source_file: XmlElement) -> list[str]:
    """In a report of several modules, each is a group, which is usually named as its folder."""
    group = source_file.inside("group")
    module = group.attributes.get("name", "") if group else ""
    return [posixpath.join(module, root) for root in _JVM_ROOTS]


def clover(path: Path, sources: SourceFinder) -> CoverageReport:
    report = CoverageReport()
    file = FileCoverage("")
    for element in read_xml(path, "coverage"):
        attributes = element.attributes
        if not element.inside("project"):
            continue  # OpenClover lists the tests' own code under `testproject`
        if element.tag == "line":
            _add_clover_line(file, attributes)
        elif element.tag == "metrics":
            statements = _share(element, "coveredstatements", "statements")
            branches = _share(element, "coveredconditionals", "conditionals")
            if element.is_child_of("project"):
                report.statements, report.branches = statements, branches
            elif element.is_child_of("file"):
                file.statements.stated, file.branches.stated = statements, branches
        elif element.tag == "file":
            file.path = sources.find(attributes.get("path") or attributes["name"], path)
            report.files.append(file)
            file = FileCoverage("")
    return report


def _add_clover_line(file: FileCoverage, attributes: dict[str, str]) -> None:
    number = int(attributes["num"])
    if attributes["type"] != "method" and "count" in attributes:
        file.statements.add(number, Covered.of_one(int(attributes["count"]) > 0))
    if attributes["type"] != "cond":
        return
    when_true = int(attributes.get("truecount", 0))
    when_false = int(attributes.get("falsecount", 0))
    if "count" in attributes:  # Istanbul, which puts the covered and the missed branches there
        file.branches.add(number, Covered(when_true, when_true + when_false))
    else:
        file.branches.add((number, True), Covered.of_one(when_true > 0))
        file.branches.add((number, False), Covered.of_one(when_false > 0))


def _share(element: XmlElement, covered: str, total: str) -> Covered | None:
    attributes = element.attributes
    if covered in attributes and total in attributes:
        return Covered(int(attributes[covered]), int(attributes[total]))
    return None
