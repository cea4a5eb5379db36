"""The `code` of each finding in `goldeneval validate --json`."""

from pytest_golden.core.errors import ErrorCode
from pytest_golden.services.validation.findings import LintCode
from tests.support.project import make_item_spec

FILE_CHECK = {"state": {"file_exists": "result.txt"}}


def collect_finding_codes(project, entries, *options):
    project.write_set(entries)
    findings = project.run_cli("validate", "--json", *options).report["findings"]
    return [(finding["item"], finding["code"]) for finding in findings]


def test_lint_codes_differ_from_error_codes():
    assert set(LintCode).isdisjoint(ErrorCode)


def test_load_error_has_code_of_its_diagnostic(project):
    project.write("golden/shop.yaml", "items: [")
    [finding] = project.run_cli("validate", "--json").report["findings"]
    assert finding.keys() == {"level", "code", "place", "problem", "item"}
    assert (finding["code"], finding["item"]) == ("syntax_error", "")


def test_each_static_rule_has_its_own_code(project):
    entries = [
        make_item_spec(0, expected={"must_include": "days", "must_not_include": "days"}),
        make_item_spec(1, expected={"must_not_include": "never"}),
        make_item_spec(2, expected={"rubric": "polite"}),
        make_item_spec(3, question="q0"),
    ]
    assert collect_finding_codes(project, entries) == [
        ("q0", "contradictory_checks"),
        ("q1", "only_negative_checks"),
        ("q2", "only_rubric"),
        ("q3", "duplicate_question"),
        ("", "no_required_item"),
    ]


def test_dry_run_findings_have_codes_and_setup_error_is_reported_once(project):
    entries = [
        make_item_spec(0, tags="required", setup="exit 1", solution="true", expected=FILE_CHECK),
        make_item_spec(1, setup="touch result.txt", expected=FILE_CHECK),
        make_item_spec(2, solution="true", expected=FILE_CHECK),
    ]
    assert collect_finding_codes(project, entries, "--red", "--green") == [
        ("q0", "dry_run_error"),
        ("q1", "no_signal"),
        ("q1", "missing_solution"),
        ("q2", "failing_solution"),
    ]
