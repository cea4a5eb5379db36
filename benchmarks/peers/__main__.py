"""Install the peers into `.peers/`, and measure them and the plugin on the same workloads."""

import json
import os
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

from benchmarks.servers import Latencies
from benchmarks.timing import (
    Command,
    CommandFactory,
    Workload,
    measure_workload,
    prepare_pytest_command,
)

_SCRIPT_DIRECTORY = Path(__file__).parent
_INSTALL_DIRECTORY = _SCRIPT_DIRECTORY.parent.parent / ".peers"
_PROMPTFOO_DIRECTORY = _INSTALL_DIRECTORY / "promptfoo"
_TIMEOUT_SECONDS = 120
_PROMPTFOO_PACKAGE = "promptfoo@0.126.0"
_PYTHON_PEER_REQUIREMENTS = {
    "pydantic-evals": ["pydantic-evals==2.85.0", "pydantic-ai-slim[openai]"],
    "inspect-ai": ["inspect-ai==0.3.299", "openai"],
    "deepeval": ["deepeval==4.3.7"],
}
_TELEMETRY_OPT_OUT_VARIABLES = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "ERROR_REPORTING": "0",
}
# A JavaScript expression that concatenates the deltas of an SSE response.
_PROMPTFOO_RESPONSE_TRANSFORM = (
    "text.split('\\n').filter(line => line.startsWith('data:'))"
    ".map(line => JSON.parse(line.slice(5)).delta).join('')"
)
_WORKLOADS = [
    Workload("2,000 items, instant servers", 2000),
    Workload("200 items, bot 1 s, judge 0.5 s", 200, Latencies(1, 0.5)),
    Workload("one item", 1),
]


def main(selected_tools: list[str]) -> None:
    """Print the table for `selected_tools`, or for all tools if it is empty."""
    _install_python_peers()
    _install_promptfoo()
    os.environ.update(
        _TELEMETRY_OPT_OUT_VARIABLES, PROMPTFOO_CONFIG_DIR=str(_PROMPTFOO_DIRECTORY / "history")
    )
    factories: dict[str, CommandFactory] = {
        "pytest-golden-set": prepare_pytest_command,
        "promptfoo": _prepare_promptfoo_command,
        **{name: partial(_prepare_python_command, name) for name in _PYTHON_PEER_REQUIREMENTS},
    }
    if selected_tools:
        factories = {name: factory for name, factory in factories.items() if name in selected_tools}
    print(f"| work | {' | '.join(factories)} |\n{'|---' * (len(factories) + 1)}|")
    for workload in _WORKLOADS:
        cells = [
            str(measure_workload(factory, workload, _TIMEOUT_SECONDS))
            for factory in factories.values()
        ]
        print(f"| {workload.title} | {' | '.join(cells)} |", flush=True)


def _install_python_peers() -> None:
    for peer_name, requirements in _PYTHON_PEER_REQUIREMENTS.items():
        venv_directory = _INSTALL_DIRECTORY / peer_name
        marker_path = venv_directory / "installed"
        if marker_path.exists():
            continue
        venv.create(venv_directory, with_pip=True, symlinks=True)
        pip_command: Command = [venv_directory / "bin/pip", "install", "--quiet"]
        subprocess.run([*pip_command, *requirements, "httpx", "httpx-sse"], check=True)
        marker_path.touch()


def _install_promptfoo() -> None:
    marker_path = _PROMPTFOO_DIRECTORY / "installed"
    if marker_path.exists():
        return
    npm_command = ["npm", "install", "--silent", "--no-audit"]
    subprocess.run([*npm_command, "--prefix", _PROMPTFOO_DIRECTORY, _PROMPTFOO_PACKAGE], check=True)
    marker_path.touch()


def _prepare_python_command(
    peer_name: str, directory: Path, server_url: str, workload: Workload
) -> Command:
    """Return the command for the script of `peer_name`, which needs no file in `directory`."""
    python_path = _INSTALL_DIRECTORY / peer_name / "bin/python"
    script_path = _SCRIPT_DIRECTORY / f"run_{peer_name.replace('-', '_')}.py"
    return [python_path, script_path, server_url, str(workload.item_count)]


def _prepare_promptfoo_command(directory: Path, server_url: str, workload: Workload) -> Command:
    """Write promptfoo's configuration to `directory`, and return the command that runs it."""
    target_config = {
        "url": f"{server_url}/api/orchestrate",
        "method": "POST",
        "transformResponse": _PROMPTFOO_RESPONSE_TRANSFORM,
        "headers": {"Content-Type": "application/json"},
        "body": {"message": "{{prompt}}"},
    }
    judge_provider = {
        "id": "openai:chat:promptfoo",
        "config": {"apiBaseUrl": f"{server_url}/v1", "apiKey": "x"},
    }
    assertions = [{"type": "icontains", "value": phrase} for phrase in ("14 days", "receipt")]
    assertions.append({"type": "llm-rubric", "value": "Gives the return window."})
    config = {
        "prompts": ["{{question}}"],
        "providers": [{"id": "http", "config": target_config}],
        "defaultTest": {"assert": assertions, "options": {"provider": judge_provider}},
        "tests": [
            {"vars": {"question": f"Can I return order {index}?"}}
            for index in range(workload.item_count)
        ],
    }
    (directory / "promptfooconfig.json").write_text(json.dumps(config))
    options = ["--no-cache", "--no-table", "--no-progress-bar", "--max-concurrency", "32"]
    return [_PROMPTFOO_DIRECTORY / "node_modules/.bin/promptfoo", "eval", *options]


if __name__ == "__main__":
    main(sys.argv[1:])
