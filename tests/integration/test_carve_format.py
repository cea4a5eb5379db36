"""Running sets in carve's JSON format without conversion."""

import json
import re
import shutil

import pytest

from tests.support.agents import SHELL_AGENT_COMMAND
from tests.support.attempts import score_answer
from tests.support.set_files import PUBLIC_DATA_DIRECTORY

HARD_SET_PATH = PUBLIC_DATA_DIRECTORY / "carve/harness-hard.json"
SOLVER_SCRIPT = r"""
case "$1" in
util.py*) echo 'from util import clamp; assert clamp(5, 0, 3) == 3' > test_util.py ;;
run.sh*) printf '#!/usr/bin/env bash\necho new\n' > run.sh ;;
patterns.json*) jq -r '.rules[].value' patterns.json > patterns.txt ;;
init.sh*) printf '#!/usr/bin/env bash\necho mode=fast > config.txt\n' > init.sh ;;
data.csv*) cat > report.py <<'END'
import csv
total = sum(int(row["amount"]) for row in csv.DictReader(open("data.csv")))
open("report.txt", "w").write(str(total))
END
python3 report.py ;;
esac
echo "I fixed it."
"""


def build_case(case_id, *assertions, prompt="q", **fields):
    assertion_records = [
        {"type": assertion_type, "value": value} for assertion_type, value in assertions
    ]
    return {"id": case_id, "version": "1.0", "prompt": prompt, "assert": assertion_records} | fields


def write_cases(project, *cases):
    project.write("cases.json", json.dumps({"suite": "s", "note": "", "cases": cases}, indent=1))


@pytest.mark.skipif(
    not (HARD_SET_PATH.exists() and shutil.which("jq")),
    reason="requires jq and shared/data/carve/harness-hard.json",
)
@pytest.mark.parametrize(
    ("script", "expected_pass_count"),
    [(SOLVER_SCRIPT, 5), ("echo I fixed it.", 0)],
    ids=["solver", "no-op"],
)
def test_hard_set_passes_only_when_agent_modifies_files(project, script, expected_pass_count):
    project.write("agent.sh", script)
    report = project.run("--golden-target=exec:sh agent.sh", sets=HARD_SET_PATH).report
    assert (report["passed"], report["failed"]) == (expected_pass_count, 5 - expected_pass_count)


def test_assertion_types_keep_carve_semantics(project, judge_server):
    project.write("seed", "a::b\n")
    all_assertion_types = [
        ("contains", "Right"),
        ("not_contains", "RIGHT"),
        ("regex", "(?<word>t)$"),
        ("not_regex", "^right"),
        ("file_exists", "seed"),
        ("file_contains", "seed::a::b"),
        ("cmd_exit0", 'test -z "$CARVE_SRC"'),
        ("git_diff_contains", "block"),
        ("log_contains", '*.jsonl::.decision == "block"'),
        ("llm-rubric", "Is polite."),
    ]
    script = """echo '{"decision": "block"}' > a.jsonl; printf 'Right, right'"""
    write_cases(
        project,
        build_case("all", *all_assertion_types, prompt=script, setup='cp "$CARVE_SRC/seed" .', k=2),
        build_case(
            "case", ("contains", "right"), prompt="echo RIGHT", tags=["required"], setup=None
        ),
    )
    run = project.run(f"--golden-target=exec:{SHELL_AGENT_COMMAND}", sets="cases.json")
    assert [(result["set"], result["passes"]) for result in run.report["items"]] == [
        ("s", 2),
        ("s", 0),
    ]
    assert (run.verdict, len(judge_server.calls)) == ("regressed", 2)


def test_js_pattern_timeout_is_error():
    attempt = score_answer({"must_not_match": {"js": "(a+)+$"}}, "a" * 60 + "b")
    assert re.search(r"/\(a\+\)\+\$/.*timeout.* 1 s", attempt.error)


def test_invalid_assertions_are_reported_with_line_numbers(project, target_server):
    patterns_by_assertion = {
        ("contians", "x"): "'contians'.*'contains'",
        ("cmd_exit0", ""): "cmd_exit0.*text",
        ("contains", None): r"\bcontains.*text",
        ("file_contains", "a.txt"): "file_contains.*PATH::TEXT",
        ("file_exists", "../x"): "expected.state.file_exists.*'../x'",
        ("log_contains", "a::.x =="): "expected.state.log_contains.where.*jq",
        ("not_regex", "(?i)a"): "expected.must_not_match.js.*JavaScript",
    }
    write_cases(project, build_case("a", *patterns_by_assertion, tag=["required"]))
    run = project.run(sets="cases.json")
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search("'tag'.*'tags'", run.output)
    for index, error_pattern in enumerate(patterns_by_assertion.values()):
        assert re.search(f"cases.json:{10 + 4 * index}: .*{error_pattern}", run.output)


def test_deleting_required_case_is_regression(project):
    cases = [build_case(case_id, ("contains", "right"), tags=["required"]) for case_id in "ab"]
    write_cases(project, *cases)
    assert project.run(sets="cases.json").verdict == "ok"
    write_cases(project, cases[0])
    assert project.run(sets="cases.json").verdict == "regressed"


def test_unknown_gate_mode_is_usage_error(project):
    write_cases(project, build_case("a", ("contains", "right"), tags=["required"]))
    assert project.run("--golden-gate=blokc", sets="cases.json").exit_status == 4
