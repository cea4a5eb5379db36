"""State checks on the files, commands, diff and logs of an agent's working directory."""

import pytest

from pytest_golden.models.answers import Answer
from pytest_golden.models.results import Status
from tests.support.agents import GIT_COMMIT_COMMAND, get_check_results, run_agent
from tests.support.attempts import make_item, run_attempt
from tests.unit.assertions import assert_terms

INIT_REPOSITORY_SCRIPT = (
    f"git init -q . && printf 'context\\nold line\\n' > a.txt && {GIT_COMMIT_COMMAND}"
)


def test_checks_run_in_order_with_one_result_per_check():
    result = run_agent(
        "echo '-n a::b' > made.txt",
        {"file_exists": "later"},
        {"cmd_exit0": "mkdir later"},
        {"file_exists": "later"},
        {"file_contains": {"path": "made.txt", "text": "-n a::b"}},
        {"file_contains": {"path": "made.txt", "text": "A::B"}},
        {"file_contains": {"path": "made.txt", "text": "a::b\nother"}},
        {"file_contains": {"path": "later", "text": "x"}},
    )
    assert get_check_results(result) == [False, True, True, True, False, False, False]


def test_agent_without_output_passes_on_state_checks():
    assert run_agent("touch a", {"file_exists": "a"}).status is Status.PASSED


def test_failed_multiline_command_reports_status_and_stderr():
    result = run_agent("true", {"cmd_exit0": "echo starting\necho 'no such thing' >&2\nexit 3"})
    assert result.status is Status.FAILED
    # The reason starts with the script, which also contains both values.
    outcome = result.reason.rpartition("`")[2]
    assert_terms(outcome, "status 3")
    assert outcome.endswith("no such thing")


def test_command_reading_stdin_does_not_consume_later_checks():
    assert get_check_results(run_agent("true", {"cmd_exit0": "cat"}, {"cmd_exit0": "false"})) == [
        True,
        False,
    ]


def test_symlinks_must_resolve_inside_working_directory(tmp_path):
    (tmp_path / "x.jsonl").write_text('{"a": 1}')
    result = run_agent(
        f"ln -s {tmp_path} out; ln -s {tmp_path}/x.jsonl x; ln -s nowhere broken; "
        "touch real; ln -s real in; ln -s loop loop",
        {"file_exists": "out"},
        {"file_exists": "out/x.jsonl"},
        {"file_contains": {"path": "x", "text": "a"}},
        {"log_contains": {"files": "out/*.jsonl", "where": ".a == 1"}},
        {"file_exists": "broken"},
        {"file_exists": "loop"},
        {"file_exists": "in"},
    )
    assert get_check_results(result) == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("script", "expected_match"),
    [
        ("echo 새 line >> a.txt", True),
        ("echo 새 line > untracked.txt", True),
        ("echo 새 line > staged.txt; git add .", True),
        (f"echo 새 line >> a.txt; {GIT_COMMIT_COMMAND}", True),
        ("rm -rf .git; echo 새 line > b.txt", True),
        ("git init -q inner; echo 새 line > inner/b.txt", True),
        ("echo b.log > .gitignore; echo 새 line > b.log", False),
        ("echo x > '새 line'", False),
        ("true", False),
    ],
)
def test_diff_includes_lines_added_after_setup(script, expected_match):
    assert get_check_results(
        run_agent(script, {"git_diff_contains": "새 line"}, setup=INIT_REPOSITORY_SCRIPT)
    ) == [expected_match]


def test_diff_includes_only_lines_added_by_agent():
    result = run_agent(
        "printf 'context\\n++ new\\nlines\\n' > a.txt; mv uncommitted moved",
        *({"git_diff_contains": text} for text in ("old line", "context", "a.txt", "by setup")),
        {"cmd_exit0": "echo by a check > c.txt"},
        {"git_diff_contains": "by a check"},
        {"git_diff_contains": "++ new\nlines"},
        setup=f"{INIT_REPOSITORY_SCRIPT}; echo by setup > uncommitted",
    )
    assert get_check_results(result) == [False, False, False, False, True, False, True]


def test_diff_neither_requires_nor_creates_git_repository():
    result = run_agent("echo new > a", {"git_diff_contains": "new"}, {"file_exists": ".git"})
    assert get_check_results(result) == [True, False]


def test_long_diff_is_searched_in_full_and_stored_truncated():
    result = run_agent("seq 20000 > a; echo needle > z", {"git_diff_contains": "needle"})
    assert get_check_results(result) == [True]
    assert result.answer.diff.endswith(": z]\n")
    assert "needle" not in result.answer.diff


def test_log_contains_filters_records_with_jq():
    def make_log_check(files, where):
        return {"log_contains": {"files": files, "where": where}}

    result = run_agent(
        """mkdir logs; printf '{"tool": null}' > logs/a.jsonl; touch empty
        echo '{"tool": "Bash", "decision": "block"}' | tee logs/b.jsonl cut; echo '{"a' >> cut""",
        make_log_check("logs/*.jsonl", '(.tool | test("^ba"; "i")) and .decision == "block" # why'),
        make_log_check("logs/*.jsonl", '.decision == "allow"'),
        make_log_check("cut", '.decision == "block"'),
        make_log_check("empty", "true"),
        make_log_check("none/*", "true"),
    )
    assert get_check_results(result) == [True, False, False, False, False]


def test_checks_run_after_each_turn():
    turns = [
        {"question": "touch a", "expected": {"state": [{"file_exists": "b"}]}},
        {"question": "mv a b", "expected": {"state": [{"file_exists": "b"}]}},
    ]
    result = run_agent("", item_fields={"turns": turns, "expected": {}})
    assert [(check.turn, check.passed) for check in result.checks] == [(1, False), (2, True)]


def make_item_with_state_check():
    return make_item(expected={"must_include": "done", "state": [{"file_exists": "a"}]})


def test_replaying_saved_answer_with_state_check_is_an_error():
    result = run_attempt(make_item_with_state_check(), saved_answer=Answer("done"), is_live=False)
    assert (result.status, result.checks) == (Status.ERROR, ())
    assert_terms(result.error, "state", "directory")


def test_resuming_saved_answer_with_state_check_reruns_agent():
    def create_file(question, request):
        (request.workdir / "a").touch()
        return "done again"

    result = run_attempt(make_item_with_state_check(), create_file, saved_answer=Answer("done"))
    assert (result.answer.text, get_check_results(result)) == ("done again", [True, True])


def compute_fingerprint(path="a", **item_fields):
    return make_item(expected={"state": [{"file_exists": path}]}, **item_fields).fingerprint


def test_fingerprint_includes_state_checks_and_setup():
    fingerprints = {
        compute_fingerprint(),
        compute_fingerprint("b"),
        compute_fingerprint(setup="touch c"),
    }
    assert len(fingerprints) == 3


def test_fingerprint_ignores_solution_and_teardown():
    assert compute_fingerprint(solution="touch a", teardown="true") == compute_fingerprint()


def test_fingerprint_without_state_checks_matches_stored_value():
    item = make_item(expected={"must_include": "a", "must_match": "b+"})
    assert item.fingerprint == "6c0137fc53f54b25"
