"""Fixtures, user-defined tests and hooks."""

import re

import pytest

from tests.support.project import make_item_spec, make_item_specs

SESSION_FIXTURE_HEADER = "import pytest\n@pytest.fixture(scope='session')\n"


@pytest.mark.usefixtures("with_and_without_xdist")
def test_user_tests_reuse_item_answers(project, target_server):
    project.write_set(make_item_specs(6))
    project.write(
        "test_user.py",
        "def test_user(golden_item, golden_answer, golden_result):\n"
        "    assert golden_item.question in golden_answer.text\n"
        "    assert golden_result.passed\n",
    )
    run = project.run("test_user.py")
    assert "12 passed" in run.output
    assert sorted(target_server.questions) == [f"q{index}" for index in range(6)]


def test_golden_item_fixture_sends_no_request(project, target_server):
    project.pytester.makeini("[pytest]\ngolden_sets = golden")
    project.write_set(make_item_specs(2))
    project.write("test_user.py", "def test_user(golden_item): assert golden_item.question")
    assert "2 passed" in project.run("-k", "test_user", sets=None).output
    assert target_server.calls == []


@pytest.mark.usefixtures("with_and_without_xdist")
def test_hooks_in_set_directory_add_checks_and_receive_results(project):
    project.write_set(
        [make_item_spec(0, expected={"max_words": 9}), make_item_spec(1, expected={"max_words": 2})]
    )
    project.write(
        "golden/conftest.py",
        "def pytest_golden_checks():\n"
        "    return {'max_words': lambda limit, answer: len(answer.text.split()) <= limit}\n"
        "def pytest_golden_result(result):\n"
        "    print(f'\\nRESULT {result.item_id} {result.status} {result.reason}')\n"
        "def pytest_golden_verdict(report):\n"
        "    print(f'VERDICT {report.verdict} {report.tally.passed}')\n",
    )
    output = project.run().output
    assert output.count("RESULT ") == 2
    assert re.search("RESULT q1 failed .*max_words: 2", output)
    assert "VERDICT below-floor 1" in output


@pytest.mark.parametrize(
    "return_expression",
    [
        pytest.param("URL", id="url"),
        pytest.param("{'url': URL, 'headers': {'X-Team': 'a'}}", id="settings"),
        pytest.param("lambda question: 'right'", id="function"),
        pytest.param(
            "lambda question, request: {'text': request.vars['word']}", id="function-with-request"
        ),
        pytest.param("get_answer", id="coroutine-function"),
        pytest.param("Client()", id="client-object"),
    ],
)
def test_target_fixture_accepts_supported_return_types(project, target_server, return_expression):
    project.write_set([make_item_spec(0, vars={"word": "right"})])
    project.settings["targets"] = {}
    project.write(
        "conftest.py",
        f"from pytest_golden import Answer\nURL = '{target_server.url}'\n"
        "async def get_answer(question): return Answer('right', sources=['a'])\n"
        "class Client:\n    def ask(self, question): return 'right'\n"
        f"{SESSION_FIXTURE_HEADER}def golden_target(): return {return_expression}",
    )
    assert project.run().get_item("q0")["status"] == "passed"


@pytest.mark.parametrize(
    ("fixture_body", "reason_pattern"),
    [
        ("return 7", r"golden_target.*\bint\b"),
        ("return None", "--golden-target=URL"),
        ("return {'ulr': 'x'}", "'ulr'.*'url'"),
        ("raise RuntimeError('no app')", "no app"),
        ("return lambda question: None", "function.*NoneType"),
        ("return lambda question: __import__('sys').exit(3)", "SystemExit"),
    ],
    ids=["int", "none", "unknown-key", "exception", "function-returns-none", "function-exits"],
)
def test_invalid_target_fixture_gives_unable_verdict(project, fixture_body, reason_pattern):
    project.write_set(make_item_specs(2))
    project.write("conftest.py", f"{SESSION_FIXTURE_HEADER}def golden_target(): {fixture_body}")
    run = project.run()
    assert (run.exit_status, run.verdict, run.report["errors"]) == (1, "unable", 2)
    assert re.search(reason_pattern, run.get_item("q1")["reason"])


def test_judge_fixture_accepts_function(project):
    project.write_set([make_item_spec(0, expected={"rubric": "Is short."})])
    project.settings["judge"] = {}
    project.write(
        "conftest.py",
        f"{SESSION_FIXTURE_HEADER}def golden_judge():\n"
        "    return lambda item, answer: {'reason': 'wordy', 'correctness': 0.2, 'passed': False}",
    )
    assert project.run().get_item("q0")["reason"] == "judge (0.2): wordy"


def test_parametrized_target_fixture_is_rejected(project):
    project.write_set(make_item_specs(1))
    project.write(
        "conftest.py",
        "import pytest\n@pytest.fixture(scope='session', params=[1, 2])\ndef golden_target(): pass",
    )
    run = project.run()
    assert run.exit_status == 4
    assert re.search("parametrized .*golden_target", run.output)
