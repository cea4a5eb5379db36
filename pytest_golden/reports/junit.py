"""Insertion of the gate's verdict into pytest's JUnit XML file."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from pytest_golden.core.text import escape_controls
from pytest_golden.models.runs import Report, Verdict
from pytest_golden.reports.notices import format_notices
from pytest_golden.reports.terminal import format_verdict


def add_junit_verdicts(path: Path, reports: Mapping[str, Report], *, is_blocking: bool) -> None:
    """Add suite properties and a gate test case per report to the file at `path`.

    The keys of `reports` are the target names, or one empty string for a single target.
    """
    tree = ElementTree.parse(path)
    suite = next(tree.iter("testsuite"))
    for target, report in reports.items():
        name_suffix = f"[{target}]" if target else ""
        _add_properties(suite, report, name_suffix)
        _add_gate_test_case(suite, report, name_suffix, is_blocking)
    tree.write(path, encoding="utf-8", xml_declaration=True)


def _add_properties(suite: ElementTree.Element, report: Report, name_suffix: str) -> None:
    properties = suite.find("properties")
    if properties is None:
        properties = ElementTree.Element("properties")
        suite.insert(0, properties)
    values = {
        "golden_run_id": report.run.run_id,
        "golden_verdict": report.verdict,
        "golden_evidence": report.run.evidence,
        "golden_pass_rate": f"{report.tally.pass_rate:.4f}",
    }
    for name, value in values.items():
        ElementTree.SubElement(properties, "property", name=name + name_suffix, value=value)


def _add_gate_test_case(
    suite: ElementTree.Element, report: Report, name_suffix: str, is_blocking: bool
) -> None:
    test_case = ElementTree.SubElement(
        suite, "testcase", classname="golden", name=f"golden-gate{name_suffix}", time="0"
    )
    _increment_counter(suite, "tests")
    text = escape_controls("\n".join([*format_verdict(report), *format_notices(report)]))
    if report.verdict is not Verdict.OK:
        message = escape_controls(f"{report.verdict}: {report.decision.reasons[0]}")
        # In report mode, a <failure> would fail a CI job that the gate does not block.
        tag, counter_name = ("failure", "failures") if is_blocking else ("skipped", "skipped")
        ElementTree.SubElement(test_case, tag, message=message).text = text
        _increment_counter(suite, counter_name)
    ElementTree.SubElement(test_case, "system-out").text = text


def _increment_counter(suite: ElementTree.Element, counter_name: str) -> None:
    suite.set(counter_name, str(int(suite.get(counter_name, "0")) + 1))
