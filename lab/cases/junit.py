"""Writes reports as JUnit XML, which CI services show."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .report import ModelReport, Report, counts_of

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(reports: list[Report], refusals: dict[str, str]) -> bytes:
    """Return the reports as XML. `refusals` holds the error of each flow whose cases could not be run."""
    counts = counts_of(reports)
    refusals = refusals | {
        report.flow: "It was stopped before every case had run." for report in reports if report.stopped
    }
    root = Element("testsuites", _totals(counts["total"], counts["passed"], len(refusals)))
    root.extend(_suite(report, model) for report in reports for model in report.models)
    for flow, error in refusals.items():
        suite = SubElement(root, "testsuite", _totals(0, 0, 1), name=flow)
        SubElement(SubElement(suite, "testcase", classname=flow, name="(its cases)"), "error", message=error)
    indent(root)
    return _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode", xml_declaration=False)).encode() + b"\n"


def _suite(report: Report, model: ModelReport) -> Element:
    name = f"{report.flow} on {model.model}" if model.model else report.flow
    suite = Element("testsuite", _totals(len(model.cases), model.counts()["passed"], 0), name=name)
    if model.answered_by:
        SubElement(SubElement(suite, "properties"), "property", name="replies by", value=", ".join(model.answered_by))
    for case in model.cases:
        place = {"file": report.file, "line": str(case.line), "time": f"{case.used.seconds or 0:.3f}"}
        element = SubElement(suite, "testcase", place, classname=name, name=case.name)
        if case.status != "passed":
            reasons = case.reasons()
            SubElement(element, "failure", type=case.status, message=reasons[0]).text = "\n".join(reasons)
    return suite


def _totals(total: int, passed: int, errors: int) -> dict[str, str]:
    return {"tests": str(total + errors), "failures": str(total - passed), "errors": str(errors), "skipped": "0"}
