"""Loading and validation of settings from options, environment variables and the config file."""

import pytest

from pytest_golden.config.loader import load_settings
from pytest_golden.core.errors import ErrorCode
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from tests.unit.assertions import expect_diagnostic

TWO_TARGET_CONFIG = "targets:\n  a: {url: 'http://127.0.0.1:1'}\n  b: {url: '${B_URL}'}\n"


@pytest.fixture
def load_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_load(config_text="", **options):
        (tmp_path / "golden.config.yaml").write_text(config_text)
        diagnostics = DiagnosticCollector()
        settings = load_settings(tmp_path, options, diagnostics)
        diagnostics.raise_on_errors()
        return settings

    return write_and_load


def test_precedence_is_option_then_environment_then_file(load_config, monkeypatch):
    config_text, options = "gate: {min_pass_rate: 0.5}", {"min-pass-rate": "0.7"}
    assert load_config(config_text).gate.min_pass_rate == 0.5
    monkeypatch.setenv("GOLDEN_MIN_PASS_RATE", "0.6")
    assert load_config(config_text).gate.min_pass_rate == 0.6
    assert load_config(config_text, **options).gate.min_pass_rate == 0.7


def test_urls_have_no_default(load_config):
    settings = load_config()
    assert (settings.target.url, settings.judge.url, settings.db) == (None, None, None)


def test_environment_variable_value_is_not_parsed_or_expanded(load_config, monkeypatch):
    monkeypatch.setenv("TEAM", "a: [b] ${HOME}")
    assert load_config("project: ${TEAM}").project == "a: [b] ${HOME}"


def test_only_selected_target_requires_environment_variables(load_config):
    assert load_config(TWO_TARGET_CONFIG, target="a").target_name == "a"
    with expect_diagnostic("golden.config.yaml:3", ErrorCode.MISSING_VALUE, "B_URL"):
        load_config(TWO_TARGET_CONFIG, target="b")


def test_url_option_keeps_other_default_target_settings(load_config):
    settings = load_config("targets: {default: {timeout: 5}}", target="http://127.0.0.1:2")
    assert (settings.target_name, settings.target.timeout) == ("default", 5)


def test_relative_sqlite_path_resolves_against_config_directory(load_config, tmp_path):
    assert load_config("db: sqlite:///h.db").db == f"sqlite:///{tmp_path}/h.db"


@pytest.mark.parametrize(
    ("config_text", "options", "location", "code", "terms"),
    [
        (
            "gate:\n  min_pas_rate: 1",
            {},
            "golden.config.yaml:2",
            ErrorCode.UNKNOWN_KEY,
            ["'min_pas_rate'", "'min_pass_rate'"],
        ),
        (
            "gate:\n  min_pass_rate: 80",
            {},
            "golden.config.yaml:2",
            ErrorCode.INVALID_VALUE,
            ["gate.min_pass_rate", "at most 1"],
        ),
        (
            "gate: {min_pass_rate: nan}",
            {},
            "golden.config.yaml:1",
            ErrorCode.INVALID_VALUE,
            ["gate.min_pass_rate", "finite"],
        ),
        (
            "judge: {url: localhost}",
            {},
            "golden.config.yaml:1",
            ErrorCode.INVALID_VALUE,
            ["judge.url", "HTTP"],
        ),
        ("redact: '('", {}, "golden.config.yaml:1", ErrorCode.INVALID_VALUE, ["redact", "compile"]),
        (
            TWO_TARGET_CONFIG,
            {},
            "golden.config.yaml:1",
            ErrorCode.MISSING_VALUE,
            ["--golden-target"],
        ),
        (TWO_TARGET_CONFIG, {"target": "c"}, "--golden-target", ErrorCode.NOT_FOUND, ["a, b"]),
        ("", {"k": "0"}, "--golden-k", ErrorCode.INVALID_VALUE, ["k", "at least 1"]),
        (
            "",
            {"run-id": ".."},
            "--golden-run-id",
            ErrorCode.INVALID_VALUE,
            ["run_id", "'..'", "dot"],
        ),
        ("", {"config": "missing.yaml"}, "missing.yaml", ErrorCode.UNREADABLE_FILE, []),
    ],
)
def test_invalid_setting_raises_input_error(
    load_config, config_text, options, location, code, terms
):
    with expect_diagnostic(location, code, *terms):
        load_config(config_text, **options)


def build_target_config(*lines):
    """Return a config whose default target has `url` on line 3, followed by `lines`."""
    return "\n    ".join(["targets:\n  default:", "url: http://127.0.0.1:1", *lines])


@pytest.mark.parametrize(
    ("lines", "line", "code", "terms"),
    [
        (
            ["stream:", "  text: {path: 'a[.'}"],
            5,
            ErrorCode.INVALID_VALUE,
            ["stream.text.path", "'a[.'", "JMESPath"],
        ),
        (
            ["stream:", "  text:", "  - {path: a}", "  - {path: lenght(a)}"],
            7,
            ErrorCode.INVALID_VALUE,
            ["stream.text.path", "lenght()"],
        ),
        (
            ["stream:", "  done: {when: done == true}"],
            5,
            ErrorCode.INVALID_VALUE,
            ["stream.done.when", "`true`"],
        ),
        (
            ["stream:", '  error: {when: type == "error"}'],
            5,
            ErrorCode.INVALID_VALUE,
            ["stream.error.when", "'error'"],
        ),
        (["stream:", "  text: {evnt: token}"], 5, ErrorCode.UNKNOWN_KEY, ["'evnt'", "'event'"]),
        (["stream:", "  source: {path: a}"], 5, ErrorCode.UNKNOWN_KEY, ["'source'", "'sources'"]),
        (["text: {path: a}"], 4, ErrorCode.UNKNOWN_KEY, ["'text'", "under stream"]),
        (
            ["stream:", "  done: {}"],
            5,
            ErrorCode.INVALID_VALUE,
            ["stream.done", "`event`", "`when`"],
        ),
        (["stream:", "  text: []"], 5, ErrorCode.INVALID_VALUE, ["stream", "text", "rule"]),
        (["stream:", "  framing: ndjson"], 4, ErrorCode.INVALID_VALUE, ["stream", "text", "rule"]),
        (
            ["preset: ollama", "model: m", "stream:", "  error: {event: e}"],
            7,
            ErrorCode.INVALID_VALUE,
            ["stream.error", "`event`", "sse"],
        ),
        (["preset: openai"], 4, ErrorCode.INVALID_VALUE, ["`model:`"]),
        (
            ["preset: open-ai"],
            4,
            ErrorCode.INVALID_VALUE,
            ["preset", "'open-ai'", "'orchestrate'", "'ask-ai'", "'openai'"],
        ),
        (
            ["body:", "  a: 1", "  q: ['{{qestion}}']"],
            6,
            ErrorCode.INVALID_VALUE,
            ["body.q", "{{qestion}}", "{{question}}"],
        ),
        (
            ["body: {c: '{{conversation_id}}'}"],
            2,
            ErrorCode.INVALID_VALUE,
            ["{{conversation_id}}", "stream.conversation_id"],
        ),
        (["method: GET", "body: {a: 1}"], 4, ErrorCode.INVALID_VALUE, ["GET", "body"]),
        (["asgi: shop:app"], 2, ErrorCode.INVALID_VALUE, ["url", "asgi", "both"]),
        (["tls:", "  ca: ca.pem"], 5, ErrorCode.NOT_FOUND, ["tls.ca", "ca.pem"]),
        (["cookies: {a: 'b; c=d'}"], 4, ErrorCode.INVALID_VALUE, ["cookies.a", "semicolon"]),
    ],
)
def test_invalid_target_error_names_line(load_config, lines, line, code, terms):
    with expect_diagnostic(f"golden.config.yaml:{line}", code, *terms):
        load_config(build_target_config(*lines))


def test_replay_does_not_require_target_variables_or_files(load_config):
    lines = ["preset: openai", "model: ${M}", "auth: {command: 'get ${K}'}"]
    config_text = build_target_config(*lines, "tls: {cert: '${CERT}', key: client.key}")
    assert load_config(config_text, replay="saved.json").target.preset == "openai"
    with expect_diagnostic("golden.config.yaml:6", ErrorCode.MISSING_VALUE, "K"):
        load_config(config_text)
