"""`goldeneval validate`."""

import re
from operator import itemgetter

import pytest

from pytest_golden.core.errors import ErrorCode
from pytest_golden.services.validation.findings import LintCode
from tests.support.agents import make_task_spec
from tests.support.project import make_item_spec
from tests.support.set_files import build_workbook, write_file

FILE_EXISTS_CHECK = {"file_exists": "a"}


def run_validate(project, entries, *options):
    """Run `goldeneval validate` on `entries` and return its findings."""
    project.write_set([make_item_spec(0, tags="required"), *entries])
    result = project.run_cli("validate", "--json", *options)
    assert result.exit_status == bool(result.report["errors"])
    return result.report["findings"]


def assert_findings(findings, expected_findings):
    """Compare `findings` with (item id, level, code, message pattern) tuples.

    Order matters only among findings with the same item id and code.
    """
    findings = sorted(findings, key=itemgetter("item", "code"))
    expected_findings = sorted(expected_findings, key=itemgetter(0, 2))
    assert [(finding["item"], finding["level"], finding["code"]) for finding in findings] == [
        expected[:3] for expected in expected_findings
    ]
    for finding, (*_, pattern) in zip(findings, expected_findings, strict=True):
        assert re.search(pattern, finding["problem"]), finding


def test_all_load_errors_are_listed_without_requests(project, target_server, judge_server):
    project.write_set(
        [
            make_item_spec(0, k=11),
            make_item_spec(1, expected={"state": [{"file_exists": "/a"}, {}]}),
        ]
    )
    project.write("golden/other.yaml", "items: [")
    result = project.run_cli("validate", "--json")
    assert (result.exit_status, target_server.calls, judge_server.calls) == (1, [], [])
    assert_findings(
        result.report["findings"],
        [
            ("", "error", ErrorCode.SYNTAX_ERROR, "YAML"),
            ("", "error", ErrorCode.INVALID_VALUE, r"^k\b.*range.*\b10\b"),
            ("", "error", ErrorCode.INVALID_VALUE, "file_exists.*'/a'"),
            ("", "error", ErrorCode.INVALID_VALUE, "expected.state.*one check"),
        ],
    )
    assert "other.yaml:2: error" in project.run_cli("validate").output


def test_weak_and_contradictory_items_are_reported(project):
    def make_item_with_checks(index, **expected):
        return make_item_spec(index, expected=expected)

    entries = [
        make_item_with_checks(1, must_not_include="x"),
        make_item_with_checks(2, rubric="polite"),
        make_item_spec(3, question=" Q0"),
        make_item_spec(4, question="q0", vars={"role": "staff"}),
        make_item_with_checks(5, must_include="14 days", reference="Within 114 days."),
        make_item_with_checks(6, must_include="14 Days", must_not_include="days"),
        make_item_with_checks(
            7, must_include={"any": ["a", "b"]}, must_not_include="a", reference="b"
        ),
        make_item_with_checks(8, must_match={"literal": "ab"}, must_not_match={"literal": "a"}),
        make_item_with_checks(9, json={"path": "answer.a", "equals": 1}, reference='{"a": 2}'),
    ]
    expected_findings = [
        ("q1", "warning", LintCode.ONLY_NEGATIVE_CHECKS, ""),
        ("q2", "warning", LintCode.ONLY_RUBRIC, ""),
        ("q3", "warning", LintCode.DUPLICATE_QUESTION, "q0"),
        ("q5", "error", LintCode.CONTRADICTORY_CHECKS, 'reference.*"14 days"'),
        ("q6", "error", LintCode.CONTRADICTORY_CHECKS, '"14 Days".*forbidden'),
        ("q8", "error", LintCode.CONTRADICTORY_CHECKS, '"ab".*forbidden'),
        ("q9", "error", LintCode.CONTRADICTORY_CHECKS, "reference.*answer.a"),
    ]
    assert_findings(run_validate(project, entries), expected_findings)


def test_strict_option_treats_warnings_as_errors(project):
    project.write_set([make_item_spec(0)])
    assert [
        project.run_cli("validate", *options).exit_status for options in ([], ["--strict"])
    ] == [
        0,
        1,
    ]
    findings = project.run_cli("validate", "golden/shop.yaml", "--json").report["findings"]
    assert_findings(findings, [("", "warning", LintCode.NO_REQUIRED_ITEM, "required")])


def test_red_option_reports_items_that_pass_without_agent(project, target_server):
    entries = [
        make_task_spec("already-passing", "a", FILE_EXISTS_CHECK, setup="touch a"),
        make_task_spec("initially-failing", "b", FILE_EXISTS_CHECK),
        make_task_spec(
            "diff", "c", FILE_EXISTS_CHECK, {"git_diff_contains": "x"}, setup="echo x > a"
        ),
        make_task_spec("setup-error", "d", FILE_EXISTS_CHECK, setup="exit 9"),
        make_item_spec(
            1, expected={"state": FILE_EXISTS_CHECK, "must_include": "refuse"}, setup="touch a"
        ),
        make_item_spec(
            2, expected={"state": FILE_EXISTS_CHECK, "rubric": "refuses"}, setup="touch a"
        ),
        make_item_spec(3, expected={"must_match": ".*"}),
        make_item_spec(4, expected={"tools": {"called": "x"}, "contract": {"max_latency_ms": 5}}),
    ]
    expected_findings = [
        ("already-passing", "error", LintCode.NO_SIGNAL, "^NO-SIGNAL"),
        ("setup-error", "error", LintCode.DRY_RUN_ERROR, r"setup\D+9"),
        ("q2", "warning", LintCode.STATE_CHECKS_ALREADY_PASS, ""),
        ("q3", "error", LintCode.NO_SIGNAL, "^NO-SIGNAL"),
    ]
    assert_findings(run_validate(project, entries, "--red"), expected_findings)
    assert (run_validate(project, entries), target_server.calls) == ([], [])


def test_green_option_checks_item_solutions(project):
    project.write("answer", "x\n")
    state_and_text_checks = {"state": FILE_EXISTS_CHECK, "must_include": "fixed"}
    turns = [{"question": "a", "expected": {"state": {"cmd_exit0": "! test -e a"}}}]
    entries = [
        make_task_spec(
            "good", "a", {"git_diff_contains": "x"}, solution="cp $GOLDEN_PROJECT_DIR/answer a"
        ),
        make_task_spec("wrong", "b", FILE_EXISTS_CHECK, solution="touch b"),
        make_task_spec("crashes", "c", FILE_EXISTS_CHECK, solution="touch a; false"),
        make_task_spec("none", "d", FILE_EXISTS_CHECK),
        make_item_spec(1, expected=state_and_text_checks, solution="touch a"),
        make_item_spec(2, expected=state_and_text_checks, solution="touch a; echo oops"),
        {
            "id": "multi-turn",
            "turns": [*turns, {"question": "b", "expected": state_and_text_checks}],
            "solution": ">a",
        },
    ]
    expected_findings = [
        ("wrong", "error", LintCode.FAILING_SOLUTION, r": a\b.*exist"),
        ("crashes", "error", LintCode.DRY_RUN_ERROR, r"solution\D+1"),
        ("none", "warning", LintCode.MISSING_SOLUTION, ""),
        ("q2", "error", LintCode.FAILING_SOLUTION, '"fixed"'),
    ]
    assert_findings(run_validate(project, entries, "--green"), expected_findings)


def test_custom_check_types_from_conftest_are_recognized(project, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(project.options))
    project.write("golden/conftest.py", "def pytest_golden_checks():\n    return {'short': max}")
    entries = [make_item_spec(1, expected={"short": 5}), make_item_spec(2, expected={"shrot": 5})]
    assert_findings(
        run_validate(project, entries, "--red"),
        [("", "error", ErrorCode.UNKNOWN_KEY, "'shrot'.*'short'")],
    )


@pytest.mark.parametrize("arguments", [[], ["golden", "--target=nope"], ["--rde"]])
def test_invalid_arguments_are_usage_errors(project, arguments):
    assert project.run_cli("validate", *arguments).exit_status == 4


def test_workbook_conversion_warnings_are_reported(project):
    header = ["id", "question", "must_include", "must_not_include"]
    book = build_workbook(
        [header, ["a", "q", "right", "receipt, refund"], ["b", "r", "x", "1,5 kg"]]
    )
    book.create_sheet("Fragen").append(["Nr", "Frage"])
    write_file("golden/shop.xlsx", book)
    assert_findings(
        project.run_cli("validate", "--json").report["findings"],
        [
            ("", "warning", LintCode.NO_REQUIRED_ITEM, ""),
            ("", "warning", LintCode.UNREAD_SHEET, "Fragen"),
            ("a", "warning", LintCode.UNSPLIT_PHRASE_LIST, '"receipt, refund"'),
        ],
    )
    assert "sheet Fragen" in project.run_cli("import", "golden/shop.xlsx").output


def test_run_command_is_usage_error_that_suggests_pytest(project):
    result = project.run_cli("run")
    assert (result.exit_status, "pytest --golden-set" in result.output) == (4, True)
