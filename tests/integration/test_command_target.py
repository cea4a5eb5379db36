"""Command targets: input, process lifetime, environment isolation, reruns and concurrency."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from pytest_golden.models.results import Status
from tests.support.agents import SHELL_AGENT_COMMAND, get_check_results, make_task_spec, run_agent
from tests.support.processes import has_process_exited, wait_until
from tests.support.project import make_item_spec
from tests.support.servers import make_json_reply

AGENT_API_KEY = "sk-listed-0123456789"
STREAM_RULES = {"text": {"path": "result"}, "error": {"when": "is_error", "path": "result"}}


@pytest.fixture
def agent_project(project):
    """Return a project whose target runs each question as a shell script."""
    project.settings["targets"]["default"] = {"command": SHELL_AGENT_COMMAND}
    return project


@pytest.mark.parametrize(
    "settings",
    [
        {"command": "printf %s"},
        {"command": "cat", "input": "stdin"},
        {"command": "printf %s%.0s {{question}} {{session_id}}"},
    ],
    ids=["last-argument", "stdin", "placeholder"],
)
def test_question_is_passed_without_shell_or_template_expansion(settings):
    question = """환불 "$(echo no)" 'x'; `y` {{item_id}}\n* \\"""
    assert run_agent(question, **settings).answer.text == question


@pytest.mark.parametrize(
    ("script", "error_pattern"),
    [
        ("touch a; echo fixed; echo out of credit >&2; exit 2", "status 2: out of credit"),
        ("touch a; echo fixed; kill -9 $$", "signal 9"),
        ("touch a; echo fixed; sleep 60", r"timeout.* 0\.5 s"),
        ("touch a; yes", "limit.* 1 MB"),
    ],
    ids=["nonzero-exit", "signal", "timeout", "output-limit"],
)
def test_abnormal_agent_termination_is_error_without_checks(script, error_pattern):
    result = run_agent(script, {"file_exists": "a"}, timeout=0.5 if "sleep" in script else 20)
    assert (result.status, result.checks) == (Status.ERROR, ())
    assert re.search(error_pattern, result.error)


def test_stream_text_rule_extracts_answer_from_stdout():
    assert run_agent("""echo '{"result": "ok"}'""", stream=STREAM_RULES).answer.text == "ok"


def test_stream_error_rule_extracts_error_from_stdout():
    result = run_agent("""echo '{"result": "no key", "is_error": true}'""", stream=STREAM_RULES)
    assert "no key" in result.error


@pytest.mark.parametrize("final_command", ["wait", "echo done"], ids=["timeout", "normal-exit"])
def test_child_processes_are_killed_when_agent_ends(tmp_path, final_command):
    run_agent(f"sleep 60 & echo $! > {tmp_path}/pid; {final_command}", timeout=0.5)
    wait_until(lambda: has_process_exited((tmp_path / "pid").read_text()))


def test_process_started_by_setup_runs_until_attempt_ends():
    liveness_check = {"cmd_exit0": "kill -0 $(cat pid)"}
    result = run_agent("cat pid", liveness_check, setup="sleep 60 >/dev/null 2>&1 & echo $! > pid")
    assert get_check_results(result) == [True]
    wait_until(lambda: has_process_exited(result.answer.text))


def test_teardown_runs_after_setup_failure(tmp_path):
    item_fields = {"teardown": f"touch {tmp_path}/teardown-ran; exit 5"}
    result = run_agent(
        f"touch {tmp_path}/agent-ran", setup="echo why >&2; exit 4", item_fields=item_fields
    )
    assert re.fullmatch(r"setup\D+4: why", result.error)
    assert [path.name for path in tmp_path.iterdir()] == ["teardown-ran"]


def test_teardown_failure_is_error(tmp_path):
    item_fields = {"teardown": f"touch {tmp_path}/teardown-ran; exit 5"}
    assert re.fullmatch(r"teardown\D+5", run_agent("echo fine", item_fields=item_fields).error)


def test_project_environment_is_exposed_only_to_setup_and_teardown(
    agent_project, judge_server, monkeypatch
):
    monkeypatch.setenv("UNLISTED_KEY", "sk-unlisted")
    monkeypatch.setenv("AGENT_KEY", AGENT_API_KEY)
    monkeypatch.setenv("HOME", "/nonexistent")
    (agent_project.path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(agent_project.path / "tmp"))
    agent_project.target["env"] = ["AGENT_KEY"]
    isolation_check = (
        f'test -n "$AGENT_KEY" && ! env | grep -e UNLISTED -e GOLDEN -e {agent_project.path}'
    )
    log_workdir_command = 'pwd >> "$GOLDEN_PROJECT_DIR/workdirs"'
    setup_script = f'test -z "$(ls -A)" && {log_workdir_command}'
    agent_project.write_set(
        [
            make_task_spec(
                "a",
                f"{isolation_check} && touch a",
                {"cmd_exit0": isolation_check},
                setup=setup_script,
                teardown=log_workdir_command,
                k=2,
            )
        ]
    )
    assert agent_project.run().verdict == "ok"
    directories = [Path(line) for line in (agent_project.path / "workdirs").read_text().split()]
    assert (len(directories), len(set(directories))) == (4, 2)
    assert not any(
        directory.exists() or directory.is_relative_to(agent_project.path)
        for directory in directories
    )


def test_failed_attempt_diagnostics_are_reported_with_secrets_redacted(
    agent_project, judge_server, monkeypatch
):
    monkeypatch.setenv("AGENT_KEY", AGENT_API_KEY)
    agent_project.target.update(env="AGENT_KEY", keep_failed=True)
    script = "echo new > a.txt; echo right; echo using $AGENT_KEY >&2"
    failing_item = make_item_spec(
        0, question=script, expected={"rubric": "r", "state": {"file_exists": "b"}}
    )
    agent_project.write_set(
        [failing_item, make_task_spec("crash", f"{script}; false", {"file_exists": "a.txt"})]
    )
    run = agent_project.run()
    retained_directories = set(
        re.findall(r"work directory: ([^\s)]+)", run.output.partition("short test")[0])
    )
    file_contents = [(Path(directory) / "a.txt").read_text() for directory in retained_directories]
    assert file_contents == ["new\n"] * 2
    for directory in retained_directories:
        shutil.rmtree(directory)
    assert "+new\n" in json.loads(judge_server.calls[0].body["messages"][-1]["content"])["diff"]
    assert "standard error:\n  | using [redacted]" in run.output
    [output] = agent_project.read_artifact(run.report["run_id"], "outputs.jsonl")
    assert output["stderr"] == "using [redacted]\n"
    stored_bytes = b"".join(
        path.read_bytes() for path in agent_project.path.glob(".golden/**/*") if path.is_file()
    )
    assert AGENT_API_KEY not in run.output + stored_bytes.decode(errors="replace")


def test_command_resolves_script_relative_to_project(project):
    project.write("agent.sh", 'echo "right, $1"')
    project.write_set([make_item_spec(0)])
    assert project.run("--golden-target=exec:sh agent.sh").get_item("q0")["answer"] == "right, q0\n"


def test_invalid_command_is_usage_error(project):
    project.write("agent.sh", 'echo "right, $1"')
    project.write_set([make_item_spec(0)])
    for command, error_pattern in [
        ("no-such-agent -p", "no-such-agent.*PATH"),
        ("./agent.sh", r"executable.*agent\.sh"),
        ("sh agent.sh | tail", r"\|.*shell"),
        ("sh -c 'echo {{question}}'", "placeholder.*argument"),
    ]:
        run = project.run(f"--golden-target=exec:{command}")
        assert run.exit_status == 4
        assert re.search(error_pattern, run.output), run.output


def test_state_check_item_is_rerun_twice_and_skipped_in_replay(agent_project):
    marker_file = agent_project.write("marker", "")
    entries = [
        make_item_spec(0, question="echo right"),
        make_task_spec("a", f"cp {marker_file} . ; true", {"file_exists": "marker"}),
    ]
    agent_project.write_set(entries)
    first_run_id = agent_project.run().report["run_id"]
    marker_file.unlink()
    assert agent_project.run().get_item("a")["reasks"] == 2
    replay_run = agent_project.run(f"--golden-replay={first_run_id}")
    assert [result["status"] for result in replay_run.report["items"]] == ["passed", "skipped"]
    assert "work directory" in replay_run.get_item("a")["reason"]


def test_resume_reruns_attempt_with_unscored_state_checks(agent_project, judge_server):
    expected = {"rubric": "r", "state": {"file_exists": "a"}}
    marker_file = agent_project.write("a", "")
    agent_project.write_set(
        [make_item_spec(0, question=f"cp {marker_file} .; echo right", expected=expected)]
    )
    judge_server.script[f"cp {marker_file} .; echo right"] = make_json_reply({}, 500)
    first_run = agent_project.run()
    judge_server.script.clear()
    marker_file.unlink()
    resumed_run = agent_project.run(f"--golden-resume={first_run.report['run_id']}")
    resumed_item = resumed_run.get_item("q0")
    assert (first_run.verdict, resumed_item["status"]) == ("unable", "failed")
    assert re.fullmatch(r"a\b.*not exist", resumed_item["reason"])


@pytest.mark.usefixtures("with_and_without_xdist", "disabled_judge")
def test_attempts_with_shared_state_run_serially_without_prefetch(project, target_server):
    log_path = project.write("log", "")
    target_server.delay = 0.05
    item_fields = {
        "setup": f"echo setup >> {log_path}",
        "teardown": f"echo teardown >> {log_path}",
        "k": 2,
    }
    project.write_set(
        [
            make_task_spec(
                f"t{index}", "q", {"cmd_exit0": f"echo check >> {log_path}"}, **item_fields
            )
            for index in range(3)
        ]
    )
    assert project.run("--golden-ahead=never").verdict == "ok"
    assert log_path.read_text().split() == ["setup", "check", "teardown"] * 6


def test_agent_attempts_run_concurrently(agent_project, tmp_path):
    barrier_script = (
        f"touch {tmp_path}/$$; until [ $(ls {tmp_path} | wc -l) = 3 ]; do sleep 0.05; done"
    )
    agent_project.target["timeout"] = 20
    agent_project.write_set(
        [make_task_spec("a", barrier_script, {"cmd_exit0": "true"}, setup="true", k=3)]
    )
    assert agent_project.run().verdict == "ok"
