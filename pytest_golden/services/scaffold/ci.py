"""The GitHub Actions and GitLab CI jobs that `goldeneval init --ci` generates."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import PurePosixPath
from typing import Any

from pytest_golden.parsing.yaml_writer import dump_yaml
from pytest_golden.services.scaffold.options import CiSystem

DISTRIBUTION_NAME = "pytest-golden-set"
REQUIREMENTS_FILE_NAME = "requirements.txt"
BASELINE_PATH = "golden/main.baseline.json"
WORKFLOW_PATHS = {"github": ".github/workflows/golden.yml", "gitlab": ".gitlab-ci.yml"}

_PYTHON_VERSION = "3.15"
_URL_VARIABLES = ("GOLDEN_TARGET", "GOLDEN_JUDGE")
_HEADER_COMMENT = f"""\
# The gate compares a run with earlier ones, so this job needs a baseline. Provide one of:
# - the secret GOLDEN_DB, with the URL of a PostgreSQL server that outlives the job
# - the file that `goldeneval baseline {BASELINE_PATH}` writes, committed
# With neither, the job fails as soon as an item is verified.
# The variables GOLDEN_TARGET and GOLDEN_JUDGE, if set, override the URLs in the settings.
"""


@dataclass(frozen=True)
class CiJob:
    pytest_command: str
    # The environment variables that the settings file references.
    secret_names: Sequence[str]
    default_branch: str
    # Relative to the repository root.
    project_directory: PurePosixPath

    def render_workflow(self, ci_system: CiSystem) -> str:
        """Return the content of the workflow file for `ci_system`."""
        if ci_system == "github":
            return _HEADER_COMMENT + dump_yaml(self._build_github_workflow())
        return _HEADER_COMMENT + dump_yaml(self._build_gitlab_workflow())

    def _build_script(self) -> list[str]:
        commands = [
            f"pip install -r {REQUIREMENTS_FILE_NAME}",
            f"if [ -f {BASELINE_PATH} ]; then export GOLDEN_BASELINE={BASELINE_PATH}; fi",
            f"{self.pytest_command} --junitxml=out/junit.xml --golden-artifacts=out",
        ]
        if self.project_directory.parts:
            commands.insert(0, f"cd {shlex.quote(str(self.project_directory))}")
        return commands

    def _build_github_workflow(self) -> dict[str, Any]:
        secrets = {name: f"${{{{ secrets.{name} }}}}" for name in ("GOLDEN_DB", *self.secret_names)}
        variables = {name: f"${{{{ vars.{name} }}}}" for name in _URL_VARIABLES}
        steps = [
            {"uses": "actions/checkout@v5", "with": {"fetch-depth": 0}},
            {"uses": "actions/setup-python@v6", "with": {"python-version": _PYTHON_VERSION}},
            {"run": "\n".join(self._build_script()) + "\n"},
            {
                "uses": "actions/upload-artifact@v4",
                "if": "always()",
                "with": {"name": "golden", "path": str(self.project_directory / "out")},
            },
        ]
        job = {"runs-on": "ubuntu-latest", "env": secrets | variables, "steps": steps}
        triggers = {"pull_request": {}, "push": {"branches": [self.default_branch]}}
        return {"name": "golden", "on": triggers, "jobs": {"golden": job}}

    def _build_gitlab_workflow(self) -> dict[str, Any]:
        output_directory = self.project_directory / "out"
        job = {
            "image": f"python:{_PYTHON_VERSION}",
            "variables": {"GIT_DEPTH": "0"},
            "script": self._build_script(),
            "artifacts": {
                "when": "always",
                "paths": [str(output_directory)],
                "reports": {"junit": f"{output_directory}/junit.xml"},
            },
        }
        return {"golden": job}


def get_install_url() -> str | None:
    """Return the VCS URL and commit that this plugin was installed from, or None."""
    distribution = metadata.distribution(DISTRIBUTION_NAME)
    direct_url = json.loads(distribution.read_text("direct_url.json") or "{}")
    vcs_info = direct_url.get("vcs_info")
    if not vcs_info:
        return None
    return f"{vcs_info['vcs']}+{direct_url['url']}@{vcs_info['commit_id']}"
