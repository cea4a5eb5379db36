"""`goldeneval init` on a pseudo-terminal, and its generated CI job in a shell."""

import os
import pty
import subprocess
import sys

import yaml

from pytest_golden.services.scaffold import ci
from tests.support.init_command import SECRET, run_init, run_printed_command
from tests.support.project import DISABLE_PLUGIN_OPTIONS, run_cli


def test_generated_github_job_runs_gate_from_repository_subdirectory(
    pytester, monkeypatch, target_server
):
    subprocess.run(["git", "init", "-q"], check=True)
    monkeypatch.chdir(pytester.mkdir("my evals"))
    run_printed_command(pytester, run_init("--url", target_server.url, "--ci", "github"))
    run_cli("baseline", ci.BASELINE_PATH)
    workflow = yaml.safe_load((pytester.path / ci.WORKFLOW_PATHS["github"]).read_bytes())
    job = workflow["jobs"]["golden"]
    pytest_options = " ".join(DISABLE_PLUGIN_OPTIONS)
    shell_stubs = (
        f'pip() {{ :; }}; pytest() {{ "{sys.executable}" -m pytest {pytest_options} "$@"; }}\n'
    )
    # GitHub expands an undefined secret to an empty string.
    environment = os.environ | dict.fromkeys(job["env"], "") | {"CI": "true"}
    command = ["sh", "-ec", shell_stubs + job["steps"][2]["run"]]
    process = subprocess.run(
        command, cwd=pytester.path, env=environment, capture_output=True, text=True
    )
    assert (process.returncode, "regressions: none" in process.stdout) == (0, True)
    assert (pytester.path / job["steps"][3]["with"]["path"] / "junit.xml").exists()


def test_init_prompts_for_options_on_terminal(pytester, target_server, judge_server):
    prompts_and_responses = [
        ("target's URL", "localhost"),
        ("target's URL", target_server.url),
        ("token", SECRET),
        ("model", ""),
        ("question for", "Can I return it?"),
        ("phrase", "right"),
        ("judge's URL", judge_server.url),
        ("judge's model", "tiny"),
        ("server", "ollama"),
        ("API key", ""),
        ("CI job", "gitlab"),
    ]
    parent_fd, child_fd = pty.openpty()
    command = [sys.executable, "-c", "from pytest_golden.cli.main import main; main(['init'])"]
    streams = {"stdin": child_fd, "stdout": child_fd, "stderr": child_fd}
    with (
        # A new session has no controlling terminal, so getpass cannot open that of the test run.
        subprocess.Popen(command, start_new_session=True, **streams) as process,
        os.fdopen(parent_fd, "r+b", 0) as terminal,
    ):
        os.close(child_fd)
        transcript = ""
        for prompt, response in [*prompts_and_responses, ("Next, run", None)]:
            output = ""
            while prompt not in output or not (response is None or output.endswith(": ")):
                output += terminal.read(4096).decode()
            transcript += output
            terminal.write(f"{response or ''}\n".encode())
        assert process.wait() == 0
    assert SECRET not in transcript
    assert [
        (call.body["message"], call.headers["Authorization"]) for call in target_server.calls
    ] == [("Can I return it?", f"Bearer {SECRET}")]
    settings = yaml.safe_load((pytester.path / "golden.config.yaml").read_bytes())
    assert settings["judge"] == {"url": judge_server.url, "model": "tiny", "server": "ollama"}
    starter_set = (pytester.path / "golden/starter.yaml").read_text()
    assert "must_include" in starter_set.partition("\n\n")[0]
    assert (pytester.path / ".gitlab-ci.yml").exists()
