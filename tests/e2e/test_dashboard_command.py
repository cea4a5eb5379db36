"""`goldeneval serve` as a separate process."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.dashboard_history import seed_history


def test_serve_command_runs_until_sigint(project, monkeypatch):
    seed_history(project)
    project.write_config()
    monkeypatch.setenv("GOLDEN_DASHBOARD_TOKEN", "open-sesame")
    command = [Path(sys.executable).with_name("goldeneval"), "serve", "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
                assert client.get("/").status_code == 401
                assert (
                    "run-1"
                    in client.post("/", data={"token": "open-sesame"}, follow_redirects=True).text
                )
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
