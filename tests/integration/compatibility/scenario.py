"""The steps that generate_fixtures.py ran on c2ccc5c, and that the tests repeat."""

import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import httpx
import psycopg

FIXTURES = Path(__file__).with_name("c2ccc5c")
GOLDENEVAL = Path(sys.executable).with_name("goldeneval")
CI_PREFIXES = ("GOLDEN_", "GITHUB_", "CI", "GIT_", "BUILD", "BRANCH_", "JENKINS_", "TF_BUILD")
SMALL_SET = "--golden-target=small --golden-set=sets/small.yaml"
FIRST_SCRIPT = "suspect=PPF unreliable=F failing=F fixed=F waived=F"
REGRESSED_SCRIPT = "broken=F flaky=FP suspect=F unreliable=PF failing=F"
HISTORY_COMMANDS = [
    "verify",
    "history --limit 50",
    "history broken",
    "history small/one --target small --limit 3",
    "gate",
    *(f"gate {run_id}" for run_id in ("first", "accepted", "fall", "missing-shard", "unfinished")),
    *(f"gate {run_id}" for run_id in ("suspicious", "two-sets", "cut-short", "production")),
    "gate first --promotion",
    "gate --target drift --promotion",
    "compare v1 v2",
    "report texts-pruned --format json",
    "report sharded -o report.html",
    "report agent -o report.md",
    "prune --keep 1 --dry-run",
    "prune --older-than 100000 --dry-run",
    "prune --texts first --dry-run",
]
FILE_COMMANDS = [
    "validate sets/small.yaml --strict",
    "validate inputs/invalid.yaml --red",
    "validate sets/agent.yaml --green --target agent",
    "validate sets/small.yaml --judge",
    "calibrate inputs/labels.yaml --min-kappa 0.9",
    "calibrate inputs/labels.yaml --set sets/small.yaml",
    "calibrate inputs/labels.yaml --judge none",
    "import inputs/faq.csv --map question=Q --map must_include.any=Keywords --split ;",
    "import sets/small.yaml -o imported.yaml",
    "export golden --to promptfoo --custom-check max_words",
    "export sets/small.yaml --to promptfoo -o exported.yaml",
    "mine inputs/chat.jsonl --where .rating<3 --set golden/states.yaml",
    "mine inputs/chat.jsonl --set sets/small.yaml -o drafts.yaml",
    "schema -o set.schema.json",
]
API_PATHS = [
    "",
    "?target=small&branch=main",
    "?target=unknown",
    "/runs",
    "/runs?target=default&evidence=fixture&offset=0&limit=1",
    *(f"/runs/{run_id}" for run_id in ("accepted", "missing-shard", "unfinished", "texts-pruned")),
    "/runs/first?offset=1&limit=5",
    "/runs/unknown",
    "/runs?limit=0",
    "/items/states/broken",
    "/items/small/one?target=small&evidence=live&offset=1&limit=3",
]
JUDGE_SETTINGS = {
    "unset": {},
    "none": "none",
    "url": {"url": "${JUDGE_URL}"},
    "all-keys": {
        "url": "${JUDGE_URL}",
        "model": "m",
        "server": "openai",
        "api_key": "test-key",
        "threshold": 1,
        "instructions": "Prices are in €.",
        "headers": {"X-Team": "a"},
        "extra_body": {"seed": 1},
        "concurrency": 2,
        "timeout": 60,
        "retries": 0,
    },
    "function": {},
}


class MockHandler(BaseHTTPRequestHandler):
    """A judge under /v1, and an `orchestrate` target under any other path."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/v1"):
            answer = json.loads(request["messages"][1]["content"])["answer"]
            passed = "14 days" in answer or request.get("model") == "lenient"
            verdict = {"reason": "graded", "correctness": float(passed), "passed": passed}
            message = {"content": "?" if answer == "Unreadable." else json.dumps(verdict)}
            content_type = "application/json"
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
        else:
            content_type = "text/event-stream"
            event = "content" if self.path == "/api/orchestrate" else "unknown"
            data = json.dumps({"type": event, "text": "14 days"})
            body = f'event: {event}\ndata: {data}\n\nevent: done\ndata: {{"type": "done"}}\n\n'
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Project:
    """A copy of the fixture project. Subclasses supply `call_pytest` and `call_cli`."""

    def __init__(self, directory, server_url):
        self.directory = directory.resolve()
        self.server_url = server_url
        self.database_url = None
        self.sqlite_path = self.directory / ".golden/history.db"
        shutil.copytree(FIXTURES / "project", directory, dirs_exist_ok=True)
        (directory / "tmp").mkdir()
        # An empty commit with a fixed author and date always has the same hash.
        identity = {"NAME": "test", "EMAIL": "test@shop.example", "DATE": "1700000000 +0000"}
        variables = {
            f"GIT_{r}_{k}": v for r in ("AUTHOR", "COMMITTER") for k, v in identity.items()
        }
        with self.patch_environment(variables):
            for command in ("init -q -b main --object-format=sha1", "commit -qm. --allow-empty"):
                subprocess.run(["git", *command.split()], cwd=directory, check=True)

    def patch_environment(self, overrides):
        variables = {
            **{k: v for k, v in os.environ.items() if not k.startswith(CI_PREFIXES)},
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GOLDEN_JUDGE": self.server_url,
            "GOLDEN_DB": self.database_url,
            "JUDGE_URL": self.server_url,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "TMPDIR": str(self.directory / "tmp"),
            **overrides,
        }
        return mock.patch.dict(os.environ, {k: v for k, v in variables.items() if v}, clear=True)

    def run_pytest(self, run_id, options, script="", **variables):
        """Return the exit status."""
        arguments = ["-p", "golden-set", "--tb=no", f"--golden-run-id={run_id}", *options.split()]
        with self.patch_environment({"TARGET_SCRIPT": script, **variables}):
            return int(self.call_pytest(arguments))

    def run_cli(self, command, subdirectory="", **variables):
        """Return the exit status and the standard output."""
        with self.patch_environment(variables):
            return self.call_cli(shlex.split(command), self.directory / subdirectory)

    def run_json(self, command, subdirectory="", **variables):
        exit_status, output = self.run_cli(f"{command} --json", subdirectory, **variables)
        return {"exit_status": exit_status, "output": json.loads(self.scrub_text(output))}

    def scrub_text(self, text):
        text = text.replace(str(self.directory), "/project")
        return text.replace(self.server_url, "http://127.0.0.1:9")

    def read_json(self, path):
        return json.loads(self.scrub_text((self.directory / path).read_text(encoding="utf-8")))

    def execute_sql(self, statement):
        if self.database_url:
            with psycopg.connect(self.database_url) as connection:
                connection.execute(statement)
        else:
            with closing(sqlite3.connect(self.sqlite_path, autocommit=True)) as connection:
                connection.execute(statement)


def build_history(project):
    """Store every type of finished run. Return the exit statuses and the commands' outputs."""
    outputs = {}

    def run_pytest(run_id, options, script="", **variables):
        exit_status = project.run_pytest(run_id, options, script, **variables)
        outputs.setdefault(f"pytest {run_id}", []).append(exit_status)

    def run_command(command):
        outputs.setdefault(command, []).append(project.run_json(command))

    run_pytest("pruned", SMALL_SET)
    run_pytest("texts-pruned", f"{SMALL_SET} --golden-min-pass-rate=1", "two=FP")
    run_command("prune --keep 1")
    run_command("prune --texts texts-pruned")
    project.execute_sql("update golden_results set domain = 'edited' where item_id = 'two'")
    run_command("verify")
    run_command("accept --reseal --reason 'Edited by hand'")

    run_pytest("cut-short", f"{SMALL_SET} -x --golden-ahead=never", "two=E")
    run_pytest("resumed", f"{SMALL_SET} --golden-resume=cut-short")
    run_pytest("suspicious", f"{SMALL_SET} --golden-shard=1/1 --golden-judge-model=lenient")
    for shard in ("1/2", "2/2", "2/2"):
        run_pytest("sharded", f"{SMALL_SET} --golden-shard={shard}")
    run_pytest("missing-shard", f"{SMALL_SET} --golden-shard=1/2 -x", "three=E")
    run_pytest("ci", f"{SMALL_SET} --golden-k=2 --lf", "three=PE", CI="true")

    retired_set = project.directory / "sets/retired.yaml"
    retired_set.write_text("- {id: old, question: Q, tags: required, expected: {must_match: d}}")
    run_pytest("two-sets", f"{SMALL_SET} --golden-set=sets/retired.yaml")
    retired_set.unlink()
    run_pytest("accepted", "--golden-target=small --golden-set=sets/edited.yaml", "one=F")
    run_command("accept accepted --reason 'The change is intended'")
    run_command("baseline small.baseline.json --target small")

    run_pytest("before-fall", "--golden-target=drift --golden-set=sets/drift.yaml")
    run_pytest("fall", "--golden-target=drift --golden-set=sets/drift.yaml", "drift=PF")
    run_command("baseline drift.baseline.json --target drift")
    run_pytest("agent", "--golden-target=agent --golden-set=sets/agent.yaml")

    run_pytest("first", "--golden-set=golden --golden-label=v1", FIRST_SCRIPT)
    run_command("baseline first.baseline.json")
    run_pytest("replayed", "--golden-set=golden/features.yaml --golden-replay=first")
    run_command("baseline fixture.baseline.json --evidence fixture")
    replay = "--golden-replay=inputs/production.answers.yaml --golden-evidence=production"
    run_pytest("production", f"--golden-set=golden {replay}")
    options = "--golden-set=golden --golden-label=v2 --junitxml=junit.xml"
    run_pytest("regressed", options, REGRESSED_SCRIPT)
    shutil.copy(project.directory / "first.baseline.json", project.directory / "main.baseline.json")
    run_command("baseline main.baseline.json")

    suite = ElementTree.parse(project.directory / "junit.xml").find("testsuite")
    outputs["junit"] = {
        "properties": {p.get("name"): p.get("value") for p in suite.iter("property")},
        "cases": [
            [case.get("classname"), case.get("name"), *(child.tag for child in case)]
            for case in suite.iter("testcase")
        ],
    }
    outputs["run files"] = sorted(
        path.relative_to(project.directory).as_posix()
        for run_id in ("first", "sharded", "replayed", "production")
        for path in project.directory.glob(f".golden/*/{run_id}/**/*.json*")
    )
    return outputs


def read_csv_report(project):
    project.run_cli("report regressed -o report.csv")
    return (project.directory / "report.csv").read_bytes().decode()


def collect_init_outputs(project):
    options = {
        "preset": f"--url {project.server_url}/api/orchestrate --expect '14 days' --judge none",
        "unknown-format": f"--url {project.server_url}/other --preset orchestrate --token test-key",
        "ci": "--ci github --plugin-url git+https://shop.example/plugin",
    }
    outputs = {}
    for name, arguments in options.items():
        (project.directory / name).mkdir()
        outputs[name] = project.run_json(f"init {arguments}", name, GOLDEN_JUDGE=None)
    return outputs


def collect_option_names(project):
    """Return each command's options and pytest's, as --help lists them."""
    command_list = project.run_cli("--help")[1].partition("Commands:")[2]
    names = {}
    for command in ["", *re.findall(r"^  (\w+)", command_list, re.MULTILINE)]:
        text = project.run_cli(f"{command} --help")[1].partition("Options:")[2]
        options = re.findall(r"^  (?:(-\w), )?(--[\w-]+)(?: (\[\S+\]))?", text, re.MULTILINE)
        names[f"goldeneval {command}".strip()] = sorted(" ".join(o).strip() for o in options)
    pattern = r"^  (--golden[\w-]*|golden_\w+)"
    names["pytest"] = sorted(re.findall(pattern, project.read_pytest_help(), re.MULTILINE))
    return names


def collect_fingerprints(project):
    """Return the item, set, target and judge fingerprints that new runs store."""

    def run_pytest(run_id, set_path, settings, **variables):
        (project.directory / "settings.yaml").write_text(json.dumps(settings))
        options = f"--golden-config=settings.yaml --golden-set=fingerprints/{set_path}"
        project.run_pytest(run_id, options, GOLDEN_JUDGE=None, **variables)

    target = {"python": "scripted_target:ask"}
    # Skipped items are stored with their fingerprints too.
    internal_target = {**target, "surfaces": "internal"}
    run_pytest("items", "sets", {"targets": {"default": internal_target}, "judge": "none"})
    for name, judge in JUDGE_SETTINGS.items():
        set_path = "function_judge/judged.yaml" if name == "function" else "judged.yaml"
        run_pytest(f"judge-{name}", set_path, {"targets": {"default": target}, "judge": judge})
    settings = (project.directory / "fingerprints/targets.yaml").read_text()
    (project.directory / "settings.yaml").write_text(settings)
    names = re.findall(r"^  ([\w-]+):", settings, re.MULTILINE)
    options = "--golden-config=settings.yaml --golden-set=fingerprints/skipped.yaml"
    targets = " ".join(f"--golden-target={name}" for name in names)
    project.run_pytest("target", f"{options} {targets}", GOLDEN_JUDGE=None)

    tables = read_tables(project.sqlite_path)
    runs = {row["run_id"]: row for row in tables["golden_runs"]}
    results = tables["golden_results"]
    return {
        "items": {
            f"{row['set_name']}/{row['item_id']}": row["fingerprint"]
            for row in results
            if row["run_id"] == "items"
        },
        "sets": {entry["name"]: entry["hash"] for entry in runs["items"]["sets"]},
        "targets": {name: runs[f"target-{name}"]["conditions"]["source"] for name in names},
        "judges": {
            row["run_id"]: [runs[row["run_id"]]["conditions"]["judge"], row["judge"]]
            for row in results
            if row["run_id"].startswith("judge-")
        },
    }


def read_tables(sqlite_path):
    """Return each table's rows in primary key order, with JSON columns parsed."""
    tables = {}
    with closing(sqlite3.connect(sqlite_path)) as connection:
        query = "select name from sqlite_master where type = 'table' and name like 'golden%'"
        for (table,) in connection.execute(query).fetchall():
            columns = connection.execute(f"pragma table_info({table})").fetchall()
            order = ", ".join(name for _, name, *_, key_index in columns if key_index)
            tables[table] = [
                {
                    name: json.loads(value) if column_type == "JSON" and value else value
                    for (_, name, column_type, *_), value in zip(columns, row, strict=True)
                }
                for row in connection.execute(f"select * from {table} order by {order}")
            ]
    return tables


def collect_api_responses(project):
    """Start `goldeneval serve`. Return its --json output, the OpenAPI document and each route."""
    command = [GOLDENEVAL, "serve", "--port=0", "--json"]
    with project.patch_environment({}):
        process = subprocess.Popen(
            command, cwd=project.directory, stdout=subprocess.PIPE, text=True
        )
    with process:
        try:
            text = process.stdout.readline()
            while not text.rstrip().endswith("}"):
                text += next(process.stdout)
            announcement = json.loads(text)
            with httpx.Client(base_url=announcement["url"], trust_env=False) as client:
                responses = {path: client.get(f"/api/quality/golden{path}") for path in API_PATHS}
                openapi = client.get("/api/openapi.json").json()
        finally:
            process.terminate()
    routes = {path: {"status": r.status_code, "body": r.json()} for path, r in responses.items()}
    return {"serve": sorted(announcement), "openapi": openapi, "routes": routes}
