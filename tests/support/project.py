"""Create a user project in a temporary directory, and run pytest and `goldeneval` in it."""

import io
import json
import os
import subprocess
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pytest
import sqlalchemy as sa
import yaml

from pytest_golden.cli.main import main
from pytest_golden.reports.notices import NoticeCode
from pytest_golden.storage.database import Database
from tests.support import code_recorder
from tests.support.paths import REPOSITORY_ROOT

# Disable unrelated installed plugins, which slow down the inner pytest runs.
DISABLE_PLUGIN_OPTIONS = [
    f"-pno:{name}"
    for name in ("asyncio", "anyio", "hypothesispytest", "pytest_httpx", "pytest_cov")
]


def make_item_spec(index, **fields):
    """Return the set file entry `q<index>`, which passes if the answer contains `right`."""
    name = f"q{index}"
    return {"id": name, "question": name, "expected": {"must_include": ["right"]}} | fields


def make_item_specs(item_count, **fields):
    return [make_item_spec(index, **fields) for index in range(item_count)]


@dataclass
class CommandResult:
    exit_status: int
    # Both stdout and stderr.
    output: str
    report: dict | None
    junit: ElementTree.Element | None
    # None unless the command was a pytest run that reached a verdict.
    finding_codes: list[str] | None = None
    notice_codes: list[NoticeCode] | None = None

    @property
    def verdict(self):
        return self.report["verdict"]

    @property
    def reasons(self):
        return "\n".join(self.report["reasons"])

    @property
    def reason_subjects(self):
        """Return the text after the last colon of each reason, which lists item labels."""
        return [reason.rpartition(": ")[2] for reason in self.report["reasons"]]

    def get_notice(self, code):
        """Return the message of the notice with `code` in report.json."""
        return dict(zip(self.notice_codes, self.report["notices"], strict=True))[code]

    def get_item(self, item_id):
        return next(item for item in self.report["items"] if item["item_id"] == item_id)

    def get_junit_case(self, name):
        return next(case for case in self.junit.iter("testcase") if name in case.get("name"))


def run_cli(*arguments):
    """Run `goldeneval` in this process."""
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(stream), redirect_stderr(stream), pytest.raises(SystemExit) as exit_info:
        main(list(arguments))
    output = stream.buffer.getvalue().decode()
    report = json.loads(output) if "--json" in arguments else None
    return CommandResult(exit_info.value.code or 0, output, report, None)


class Project:
    def __init__(self, pytester, target_server, judge_server):
        self.pytester = pytester
        self.path = pytester.path
        self.settings = {
            "targets": {"default": {"url": target_server.url, "retries": 0}},
            "judge": {"url": judge_server.url, "model": "tiny", "retries": 0},
            "gate": {},
        }
        self.options = list(DISABLE_PLUGIN_OPTIONS)
        pytester.makeini("[pytest]")

    @property
    def target(self):
        return self.settings["targets"]["default"]

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write_set(self, item_specs, name="shop"):
        return self.write(
            f"golden/{name}.yaml", yaml.safe_dump({"items": item_specs}, allow_unicode=True)
        )

    def write_config(self):
        self.write("golden.config.yaml", yaml.safe_dump(self.settings))

    def prepare_arguments(self, *arguments, sets="golden"):
        """Write the configuration file, and return the pytest arguments for a run."""
        self.write_config()
        output_options = ["--golden-json=out/report.json", "--junitxml=out/junit.xml"]
        # Assertion rewriting slows down every start, and matters only to a project with asserts.
        has_asserts = any(b"assert" in path.read_bytes() for path in self.path.rglob("*.py"))
        return [
            *([] if has_asserts else ["--assert=plain"]),
            *([f"--golden-set={sets}"] if sets else []),
            *output_options,
            *self.options,
            *arguments,
        ]

    def run(self, *arguments, sets="golden", in_subprocess=False):
        """Run pytest with the `code_recorder` plugin, and return its `CommandResult`."""
        report, junit = self.path / "out/report.json", self.path / "out/junit.xml"
        report.unlink(missing_ok=True)
        junit.unlink(missing_ok=True)
        pytest_arguments = self.prepare_arguments(*arguments, sets=sets)
        # The codes file is outside the project, so that it affects no watched file or Git status.
        with TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
            codes_path = Path(directory, "codes.jsonl")
            monkeypatch.setenv(code_recorder.OUTPUT_PATH_VARIABLE, str(codes_path))
            if in_subprocess:
                monkeypatch.setenv("PYTHONPATH", str(REPOSITORY_ROOT), prepend=os.pathsep)
                plugin_option = f"-p{code_recorder.__name__}"
                result = self.pytester.runpytest_subprocess(plugin_option, *pytest_arguments)
            else:
                result = self.pytester.runpytest_inprocess(
                    *pytest_arguments, plugins=[code_recorder]
                )
            finding_codes, notice_codes = code_recorder.read_codes(codes_path)
        return CommandResult(
            result.ret,
            f"{result.stdout}\n{result.stderr}".strip(),
            json.loads(report.read_bytes()) if report.exists() else None,
            ElementTree.parse(junit).getroot() if junit.exists() else None,
            finding_codes,
            notice_codes,
        )

    def start_run(self, *arguments, **popen_options):
        """Start pytest in a subprocess, and return without waiting for it."""
        command = [sys.executable, "-m", "pytest", *self.prepare_arguments(*arguments)]
        return subprocess.Popen(
            command,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            | popen_options,
        )

    def run_cli(self, *arguments):
        self.write_config()
        return run_cli(*arguments)

    def execute_sql(self, statement):
        database_url = self.settings.get("db") or self.path / ".golden/history.db"
        with closing(Database(database_url)) as database, database.open_transaction() as connection:
            result = connection.execute(sa.text(statement))
            return result.all() if result.returns_rows else None

    def read_artifact(self, run_id, name):
        lines = Path(self.path, ".golden/live", run_id, name).read_bytes().splitlines()
        return [json.loads(line) for line in lines]

    def run_git(self, *arguments):
        identity_options = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        command = [
            "git",
            "-C",
            self.path,
            *identity_options,
            "-c",
            "commit.gpgsign=false",
            *arguments,
        ]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def create_commit(self):
        self.run_git("commit", "--allow-empty", "-m", "change")
        return self.run_git("rev-parse", "HEAD")
