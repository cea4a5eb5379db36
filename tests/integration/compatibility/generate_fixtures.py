"""Generate the fixtures in c2ccc5c/ from c2ccc5c/project/. Run it with c2ccc5c installed.

    python -m tests.integration.compatibility.generate_fixtures POSTGRESQL_URL

The URL names an empty database, and `pg_dump` must be on PATH. Never run this with a later
version to make a test pass: the fixtures stand for data that users already have.
"""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.integration.compatibility import scenario
from tests.integration.compatibility.scenario import FIXTURES, GOLDENEVAL


class SubprocessProject(scenario.Project):
    def call_pytest(self, arguments):
        command = [GOLDENEVAL.with_name("pytest"), "-q", *arguments]
        return subprocess.run(command, cwd=self.directory).returncode

    def call_cli(self, arguments, directory):
        command = [GOLDENEVAL, *arguments]
        process = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, text=True)
        return process.returncode, process.stdout

    def read_pytest_help(self):
        command = [GOLDENEVAL.with_name("pytest"), "--help"]
        return subprocess.check_output(command, cwd=self.directory, text=True)


def write_fixture(name, entries):
    """Write a JSON object with one entry on each line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (FIXTURES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def build_history(project):
    outputs = scenario.build_history(project)
    project.run_pytest("unfinished", f"{scenario.SMALL_SET} --golden-ahead=never", "three=K")
    return outputs


def generate_sqlite_fixtures(project):
    write_fixture("scenario_outputs", build_history(project))
    (FIXTURES / "history.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(project.sqlite_path)) as connection:
        connection.execute("vacuum into ?", [str(FIXTURES / "history.sqlite")])
    for name in ("runs", "baselines"):
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
        (FIXTURES / name).mkdir()
    for run_id in ("regressed", "unfinished"):
        shutil.copytree(project.directory / ".golden/live" / run_id, FIXTURES / "runs" / run_id)
    for path in project.directory.glob("*.baseline.json"):
        shutil.copy(path, FIXTURES / "baselines")
    (FIXTURES / "report.csv").write_bytes(scenario.read_csv_report(project).encode())
    write_fixture("history_commands", {c: project.run_json(c) for c in scenario.HISTORY_COMMANDS})
    responses = scenario.collect_api_responses(project)
    write_fixture("api_routes", responses.pop("routes"))
    write_fixture("api_description", responses)


def generate_postgresql_fixtures(project, url):
    project.database_url = url
    build_history(project)
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000"]
    dump = subprocess.check_output(["pg_dump", *options, url], text=True)
    dump = re.sub(r"^(--|\\|SET |SELECT pg_catalog.set_config).*\n|^\n", "", dump, flags=re.M)
    (FIXTURES / "history.sql").write_text(dump.replace("public.golden_", "golden_"))
    write_fixture("postgresql_verify", project.run_json("verify"))


def generate_stateless_fixtures(project):
    write_fixture("fingerprints", scenario.collect_fingerprints(project))
    write_fixture("file_commands", {c: project.run_json(c) for c in scenario.FILE_COMMANDS})
    write_fixture("init_outputs", scenario.collect_init_outputs(project))
    write_fixture("option_names", scenario.collect_option_names(project))
    commands = ["schema", "schema --settings", "schema --custom-check max_words"]
    write_fixture("editor_schemas", {c: json.loads(project.run_cli(c)[1]) for c in commands})


def main(postgresql_url):
    # A kept work directory's path is sealed into the history, so it must be a neutral one.
    with tempfile.TemporaryDirectory(dir="/tmp") as root, scenario.serve_mock() as url:
        generate_stateless_fixtures(SubprocessProject(Path(root, "stateless"), url))
        generate_sqlite_fixtures(SubprocessProject(Path(root, "sqlite"), url))
        generate_postgresql_fixtures(SubprocessProject(Path(root, "pg"), url), postgresql_url)


if __name__ == "__main__":
    main(sys.argv[1])
