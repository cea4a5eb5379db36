"""Extensions from an installed package, including those that misbehave."""

import json
import subprocess

import pytest

from pytest_golden.models.runs import FindingCode
from tests.support.project import make_item_spec, make_item_specs

EXTENSIONS = """
import time
from pathlib import Path

from pytest_golden import *


class Echo(TargetKind):
    def validate_settings(self, settings, context):
        if settings.address == "invalid":
            raise ValueError("address is invalid")

    def create_target(self, settings, context):
        return EchoTarget(settings)


class EchoTarget:
    def __init__(self, settings):
        self.settings = settings

    def ask(self, question):
        time.sleep(self.settings.options.get("delay", 0))
        return f"right {self.settings.address} {self.settings.options}"

    def aclose(self):
        Path("closed").touch()


class Returns(CheckType):
    def validate_arguments(self, arguments):
        if not isinstance(arguments, str):
            raise ValueError(f"must be an expression, got {arguments!r}")

    def check_answer(self, arguments, context):
        return eval(arguments, {"Check": Check, "context": context})


class Lenient(JudgeKind):
    def create_judge(self, settings, context):
        return lambda item, answer: Judgement(reason="fine", correctness=1, passed=True)


class Rule(GateRule):
    def evaluate_run(self, arguments, gate_input):
        if isinstance(arguments, dict):
            raise RuntimeError(arguments)
        return eval(arguments)


class Ids(ReportFormat):
    suffixes = (".ids.txt",)

    def render_report(self, view, load_result):
        for outcome in view.report.outcomes:
            yield f"{outcome.item_id} {load_result(outcome.key).answer}\\n"


class Broken(ReportFormat):
    suffixes = (".broken",)

    def render_report(self, view, load_result):
        raise RuntimeError("no template")


class Exiting(ReportFormat):
    suffixes = (".exit",)

    def render_report(self, view, load_result):
        raise SystemExit(0)


class AsyncValidator(Returns):
    async def validate_arguments(self, arguments):
        raise ValueError("never awaited")


class Leaking(JudgeKind):
    def create_judge(self, settings, context):
        raise RuntimeError(settings.options)
"""
ENTRY_POINTS = """
[pytest_golden.targets]
echo = sample_extensions:Echo
incomplete = sample_extensions:Returns
missing = no_such_module:Kind
[pytest_golden.checks]
returns = sample_extensions:Returns
async_validator = sample_extensions:AsyncValidator
[pytest_golden.judges]
leaking = sample_extensions:Leaking
lenient = sample_extensions:Lenient
[pytest_golden.gate_rules]
rule = sample_extensions:Rule
[pytest_golden.reports]
exiting = sample_extensions:Exiting
ids = sample_extensions:Ids
broken = sample_extensions:Broken
"""


def install_distribution(project, name, entry_points):
    project.write(f"site/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
    project.write(f"site/{name}-1.dist-info/entry_points.txt", entry_points)


@pytest.fixture(autouse=True)
def installed_extensions(project, monkeypatch):
    project.write("site/sample_extensions.py", EXTENSIONS)
    install_distribution(project, "sample", ENTRY_POINTS)
    monkeypatch.syspath_prepend(project.path / "site")
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"), prepend=":")
    project.settings["judge"] = "none"
    project.write_set(make_item_specs(1))


def write_check(project, arguments):
    project.write_set([make_item_spec(0, expected={"returns": arguments})])


@pytest.mark.usefixtures("with_and_without_xdist")
def test_target_check_and_report_format_work_in_one_run(project):
    write_check(project, "context.item.id == 'q0' and 'queue' in context.answer.text")
    run = project.run(
        "--golden-target=echo:queue",
        "--golden-report=a.ids.txt",
        "--golden-report=a.csv",
        in_subprocess=True,
    )
    assert (run.exit_status, run.verdict) == (0, "ok")
    assert (project.path / "a.ids.txt").read_text() == "q0 right queue {}\n"
    assert "right queue" in (project.path / "a.csv").read_text()
    assert (project.path / "closed").exists()
    assert project.run_cli("report", "--format", "ids").output == "q0 right queue {}\n"


def test_cli_sees_installed_check_without_starting_pytest(project, monkeypatch):
    start_process = subprocess.run

    def reject_pytest(command, **options):
        assert "pytest" not in command
        return start_process(command, **options)

    monkeypatch.setattr(subprocess, "run", reject_pytest)
    write_check(project, "True")
    assert project.run_cli("validate").exit_status == 0
    assert project.run_cli("import", "golden/shop.yaml").exit_status == 0
    schema = json.loads(project.run_cli("schema").output)
    assert "returns" in schema["$defs"]["Expected"]["properties"]


def test_invalid_check_arguments_are_reported_with_their_line(project, target_server):
    project.write("golden/shop.yaml", "- id: a\n  question: q\n  expected:\n    returns: 3\n")
    run = project.run()
    assert (run.exit_status, target_server.calls) == (4, [])
    assert "golden/shop.yaml:4: check 'returns': must be an expression, got 3" in run.output
    (finding,) = project.run_cli("validate", "--json").report["findings"][:1]
    assert (finding["level"], finding["place"]) == ("error", "golden/shop.yaml:4")


def test_validate_checks_arguments_of_check_type_from_hook_in_table(project):
    hook = "def pytest_golden_checks():\n    return {'hooked': Returns()}\n"
    project.write("conftest.py", f"from sample_extensions import Returns\n{hook}")
    project.write("golden/table.csv", "id,question,hooked\na,q1,text\nb,q2,3\n")
    findings = project.run_cli("validate", "--json").report["findings"]
    assert [entry["place"] for entry in findings if entry["level"] == "error"] == [
        "golden/table.csv:3"
    ]


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ("False", "failed"),
        ("(Check(passed=passed) for passed in (True, False))", "failed"),
        ("[Check(passed=True), Check(passed=False, measured=False)]", "failed"),
        ("[]", "error"),
        ("None", "error"),
        ("'yes'", "error"),
        ("[True]", "error"),
        ("1 / 0", "error"),
    ],
)
def test_check_without_passing_output_does_not_pass(project, expression, status):
    write_check(project, expression)
    assert project.run().get_item("q0")["status"] == status


@pytest.mark.parametrize(
    ("target", "expected_text"),
    [
        ({"kind": "echo", "address": "invalid"}, "target kind 'echo': address is invalid"),
        ({"kind": "ecko"}, "did you mean 'echo'?"),
        ({"kind": "missing"}, "no_such_module"),
        ({"kind": "incomplete"}, "create_target"),
        ({"kind": "echo", "url": "http://127.0.0.1:1"}, "url and kind"),
        ({"url": "http://127.0.0.1:1", "options": {"a": 1}}, "options"),
    ],
    ids=["invalid", "unknown", "import-error", "protocol", "two-kinds", "unused-options"],
)
def test_unusable_target_kind_is_usage_error(project, target, expected_text):
    project.settings["targets"]["default"] = target
    run = project.run()
    assert run.exit_status == 4
    assert expected_text in run.output


def test_timeout_applies_to_target_kind(project):
    project.settings["targets"]["default"] = {
        "kind": "echo",
        "timeout": 0.05,
        "options": {"delay": 1},
    }
    assert project.run().get_item("q0")["status"] == "error"


def test_credentials_of_target_kind_are_redacted(project):
    target = {
        "kind": "echo",
        "address": "amqp://bot:pa55word@queue",
        "options": {"api_key": "k3y-value"},
    }
    project.settings["targets"]["default"] = target
    answer = project.run().get_item("q0")["answer"]
    assert answer == "right amqp://bot:[redacted]@queue {'api_key': '[redacted]'}"


def test_run_is_not_resumed_after_target_options_change(project):
    project.settings["targets"]["default"] = {"kind": "echo", "options": {"model": "a"}}
    project.run("--golden-run-id=first")
    project.settings["targets"]["default"]["options"]["model"] = "b"
    assert project.run("--golden-resume=first").exit_status == 4


@pytest.mark.parametrize("name", ["returns", "must_include"], ids=["duplicate", "built-in"])
def test_conflicting_check_name_is_usage_error(project, name):
    install_distribution(project, "other", f"[pytest_golden.checks]\n{name} = other:Check\n")
    run = project.run()
    assert run.exit_status == 4
    assert name in run.output


def test_canary_applies_to_judge_kind(project):
    project.write_set(make_item_specs(3))
    assert project.run("--golden-judge=lenient").finding_codes == [FindingCode.CANARY_FAILED]
    project.settings["judge"] = "lenient"
    assert project.run_cli("validate", "--judge").exit_status == 1


def test_installed_gate_rule_applies_only_when_configured(project):
    assert project.run().verdict == "ok"
    project.settings["gate"]["rules"] = {
        "rule": "[Finding(verdict='regressed', reason='r', code='c')]"
    }
    run = project.run()
    assert (run.exit_status, run.verdict, run.finding_codes) == (1, "regressed", ["c"])
    assert project.run_cli("gate", "--json").report["reasons"] == ["r"]


@pytest.mark.parametrize("expression", ["1 / 0", "None", "False", "['text']", "exit(0)"])
def test_failing_gate_rule_makes_run_unable(project, expression):
    project.settings["gate"]["rules"] = {"rule": expression}
    run = project.run()
    assert (run.exit_status, run.finding_codes) == (1, [FindingCode.RULE_FAILED])


@pytest.mark.parametrize("name", ["uninstalled", "max_errors"])
def test_unknown_or_builtin_gate_rule_is_usage_error(project, name):
    project.settings["gate"]["rules"] = {name: 1}
    assert project.run().exit_status == 4


def test_failing_report_format_makes_run_unable(project):
    run = project.run("--golden-report=run.broken")
    assert (run.exit_status, run.finding_codes) == (1, [FindingCode.STORAGE_FAILED])
    assert "no template" in run.output


def test_unknown_report_suffix_is_rejected_before_any_request(project, target_server):
    assert (project.run("--golden-report=run.pdf").exit_status, target_server.calls) == (4, [])


def test_ok_finding_does_not_keep_run_out_of_baseline(project, target_server):
    project.settings["gate"]["rules"] = {"rule": "Finding(verdict='ok', reason='fine')"}
    project.write_set(make_item_specs(5, verified=True))
    assert project.run().finding_codes == []
    target_server.set_wrong_answers("q1")
    assert project.run().verdict == "regressed"


def test_system_exit_in_report_format_causes_nonzero_exit_status(project):
    run = project.run("--golden-report=run.exit")
    assert (run.exit_status, run.verdict) == (1, "unable")
    assert project.run_cli("report", "--format", "exiting").exit_status == 4


def test_async_validator_is_usage_error(project):
    project.write_set([make_item_spec(0, expected={"async_validator": "True"})])
    run = project.run()
    assert run.exit_status == 4
    assert "validate_arguments" in run.output


def test_credentials_in_error_of_judge_kind_or_gate_rule_are_redacted(project):
    credentials = {"api_key": "k3y-value", "dsn": "postgresql://bot:pa55word@queue/db"}
    project.settings["gate"]["rules"] = {"rule": credentials}
    outputs = [project.run().output]
    project.settings |= {"gate": {}, "judge": {"kind": "leaking", "options": credentials}}
    outputs += [project.run().output, project.run_cli("validate", "--judge").output]
    for output in outputs:
        assert "{'api_key': '[redacted]', 'dsn': 'postgresql://bot:[redacted]@queue/db'}" in output
        assert "pa55word" not in output
