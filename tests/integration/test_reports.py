"""`--golden-html`, `--golden-markdown` and `goldeneval report`."""

import csv
import io
import json
import re

import pytest

from pytest_golden.cli.main import main
from pytest_golden.models.runs import FindingCode
from pytest_golden.reports.notices import NoticeCode
from tests.support.dashboard import INJECTION_PAYLOAD
from tests.support.postgresql import DatabaseProxy
from tests.support.project import make_item_spec, make_item_specs

REPORT_OPTIONS = ["--golden-html=out/run.html", "--golden-markdown=out/run.md"]


@pytest.fixture
def project(project):
    project.settings["judge"] = "none"
    return project


def read_file(project, name):
    return (project.path / name).read_text("utf-8")


def read_verdicts(project, stem="run"):
    """Return the set of verdicts in the HTML title and the Markdown heading."""
    html, markdown = read_file(project, f"out/{stem}.html"), read_file(project, f"out/{stem}.md")
    return {html.partition("<title>")[2].partition(":")[0], markdown.splitlines()[0].split()[-1]}


def test_report_command_reproduces_reports_of_run(project, target_server):
    project.target["headers"] = {"Authorization": "Bearer a-secret-token"}
    project.write_set([*make_item_specs(5), make_item_spec(5, verified=True)])
    project.run()
    target_server.script["q5"] = "No idea, a-secret-token."
    run = project.run(*REPORT_OPTIONS, "--golden-run-id=red")
    assert read_verdicts(project) == {"regressed"}
    assert (run.finding_codes[0], run.reason_subjects[0]) == (FindingCode.ITEM_BROKEN, "q5")
    expected_texts = (
        "NON-AUTHORITATIVE",
        run.get_notice(NoticeCode.NOT_JUDGED),
        run.report["reasons"][0],
    )
    for name in ("run.html", "run.md"):
        text = read_file(project, f"out/{name}")
        for expected_text in expected_texts:
            assert expected_text in text
        assert ("ast passing answer" in text, "a-secret-token" in text) == (True, False)
        assert project.run_cli("report", "red", "-o", f"later/{name}").exit_status == 0
        assert read_file(project, f"later/{name}") == text
    assert re.fullmatch(r".*red\.html.* red .*regressed\n", project.run_cli("report").output)
    project.run_cli("report", "-o", "later/run.json")
    assert json.loads(read_file(project, "later/run.json")) == run.report

    project.run_cli("prune", "--texts", "red")
    project.run_cli("report")
    assert '<p class="muted">No answer' in read_file(project, "red.html")
    project.execute_sql("update golden_attempts set seconds = 9 where run_id = 'red'")
    assert re.search("unable\n.*'red'.*golden_attempts", project.run_cli("report").output)


@pytest.mark.parametrize("unwritable_file", ["run.html", "run.md"])
def test_unwritable_report_gives_unable_verdict_in_all_outputs(project, unwritable_file):
    project.write_set(make_item_specs(2))
    (project.path / "out" / unwritable_file).mkdir(parents=True)
    run = project.run(*REPORT_OPTIONS)
    assert (run.exit_status, run.verdict, unwritable_file in run.reasons) == (1, "unable", True)
    assert project.execute_sql("select verdict from golden_runs") == [("unable",)]
    (writable_file,) = {"run.html", "run.md"} - {unwritable_file}
    assert FindingCode.STORAGE_FAILED in run.finding_codes
    assert re.search(
        f"IsADirectoryError.*{unwritable_file}", read_file(project, f"out/{writable_file}")
    )


def test_reports_include_answers_after_database_disconnect(project, target_server, postgresql_url):
    project.write_set(make_item_specs(2))
    with DatabaseProxy(postgresql_url) as proxy:
        project.settings["db"] = proxy.url
        target_server.script["q0"] = lambda _: proxy.drop_connections() or "The last words."
        project.run(*REPORT_OPTIONS)
    assert read_verdicts(project) == {"unable"}
    for text in (read_file(project, "out/run.html"), read_file(project, "out/run.md")):
        assert "The last words." in text
        assert re.search(r"history.*\bread\b", text)


def test_last_shard_reports_merged_run(project, target_server):
    project.write_set([make_item_spec(index, question=f"Question {index}?") for index in range(4)])
    target_server.set_wrong_answers("Question 0?")
    project.run(*REPORT_OPTIONS, "--golden-run-id=r", "--golden-shard=1/2")
    assert re.search(r"shard\W+1/2", read_file(project, "out/run.md"))
    project.run(*REPORT_OPTIONS, "--golden-run-id=r", "--golden-shard=2/2")
    assert read_verdicts(project) == {"below-floor"}
    assert '"auto">Question 0?</div>' in read_file(project, "out/run.html")


def test_report_files_are_written_per_target(project):
    project.settings["targets"] = {
        "a": project.target,
        "b": project.target | {"surfaces": ["internal"]},
    }
    project.write_set(make_item_specs(2))
    project.run(*REPORT_OPTIONS, "--golden-target=a", "--golden-target=b")
    assert [read_verdicts(project, f"run.{name}") for name in "ab"] == [{"ok"}, {"unable"}]


def test_stdout_reports_escape_control_characters_and_formulas(project, target_server, capsys):
    answers = ["=1+1", " @SUM(A1)", "＋1", "- a\r\n- b", INJECTION_PAYLOAD, "退" * 40_000]
    project.write_set(make_item_specs(len(answers)))
    target_server.script = {f"q{number}": answer for number, answer in enumerate(answers)}
    project.run()

    def capture_report(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["report", *arguments])
        output = capsys.readouterr().out
        assert not {"\x1b", "\x9b", "\u202e"} & set(output)
        return output

    assert [result["answer"] for result in json.loads(capture_report("--json"))["items"]] == answers
    assert capture_report("--format=markdown").startswith("### ❌ Golden gate: suspicious")
    rows = list(csv.DictReader(io.StringIO(capture_report("--format=csv").removeprefix("\ufeff"))))
    assert [row["answer"] for row in rows[:4]] == ["'=1+1", "' @SUM(A1)", "'＋1", "'- a\n- b"]
    assert (len(rows[5]["answer"]), rows[0]["notice"]) == (16_001, "NON-AUTHORITATIVE")


def test_html_report_includes_turns_sources_and_tool_calls(project):
    project.write(
        "chat_target.py",
        "from pytest_golden import Answer\n"
        "def answer_question(question):\n"
        "    calls = [{'name': 'look_up', 'arguments': {'id': '<7>'}}]\n"
        "    return Answer(f'right, {question}', sources=['help/退货'], tool_calls=calls)\n",
    )
    project.pytester.syspathinsert()
    turns = [
        {"question": question, "expected": {"must_include": "right"}} for question in ("one", "two")
    ]
    project.write_set([{"id": "chat", "turns": turns}])
    run = project.run(*REPORT_OPTIONS, "--golden-target=python:chat_target:answer_question")
    assert run.exit_status == 0
    html = read_file(project, "out/run.html")
    for expected_text in (
        "right, one",
        "Turn 2",
        "right, two",
        "help/退货",
        "look_up",
        "&lt;7&gt;",
    ):
        assert expected_text in html


def test_pass_rate_card_uses_min_pass_rate_of_run(project, target_server):
    project.write_set(make_item_specs(5))
    target_server.set_wrong_answers("q0")
    project.run("--golden-min-pass-rate=0.9", "--golden-run-id=r")
    project.run_cli("report")
    assert 'class="card bad" aria-label="Pass rate"' in read_file(project, "r.html")


def test_invalid_report_arguments_are_usage_errors(project):
    project.write_set(make_item_specs(2))
    project.run("-k", "q0")
    for arguments, error_pattern in [
        ([], "live run.*RUN_ID"),
        (["nope"], "run nope.*goldeneval history"),
        (["-o", "run.pdf"], r"run\.pdf.*suffix.*\.html"),
    ]:
        result = project.run_cli("report", *arguments)
        assert result.exit_status == 4
        assert re.search(error_pattern, result.output), result.output
