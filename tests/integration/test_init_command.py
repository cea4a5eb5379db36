"""`goldeneval init` against loopback servers that validate the request path and body."""

import json
import re

import pytest
import yaml

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.config.presets import apply_preset
from pytest_golden.services.scaffold import ci
from pytest_golden.targets.detection import PRESET_NAMES
from tests.support.init_command import SECRET, run_init, run_printed_command
from tests.support.manual_pages import find_code_blocks
from tests.support.preset_responses import ANSWER_TEXT, PRESET_RESPONSES
from tests.support.servers import Reply, find_unused_port, make_json_reply, make_stream_reply
from tests.support.streams import encode_ndjson, encode_sse

DEFAULT_QUESTION = "What can you help me with?"


@pytest.fixture(autouse=True)
def project_directory(pytester):
    return pytester.path


def read_target_settings(directory):
    return yaml.safe_load((directory / "golden.config.yaml").read_bytes())["targets"]["default"]


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def uncomment_inferred_rules(directory, extra_lines=""):
    config_path = directory / "golden.config.yaml"
    config_path.write_text(config_path.read_text().replace("\n#    ", "\n    ") + extra_lines)


def serve_preset(server, preset, path=None):
    """Make `server` accept only the preset's body keys on one path, and return that path."""
    preset_settings = apply_preset(TargetSettings(preset=preset))
    served_path = path or preset_settings.path
    content_type = "application/x-ndjson" if preset == "ollama" else "text/event-stream"

    def handle_request(call):
        if call.path != served_path:
            return make_json_reply({"detail": "Not Found"}, 404)
        if call.body.keys() != preset_settings.body.keys() - {"conversation_id"}:
            return make_json_reply({"detail": "bad body"}, 400)
        return Reply(
            [PRESET_RESPONSES[preset].complete_body], headers={"Content-Type": content_type}
        )

    server.build_reply = handle_request
    return served_path


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_detected_preset_passes_first_run(pytester, target_server, preset):
    result = run_init("--url", target_server.url + serve_preset(target_server, preset))
    assert (result.exit_status, read_target_settings(pytester.path)["preset"]) == (0, preset)
    # Three presets share /api/chat.
    assert len(target_server.calls) == {"vercel-ai": 2, "ollama": 3}.get(preset, 1)
    assert all(json.dumps(call.body) in result.output for call in target_server.calls)
    run = run_printed_command(pytester, result)
    assert run.ret == 0
    run.stdout.fnmatch_lines(["NON-AUTHORITATIVE*", "golden gate: ok (1 of 1 item passed)"])


@pytest.mark.parametrize("path", ["", "/my/bot"], ids=["no-path", "custom-path"])
@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_preset_is_detected_without_known_url_path(target_server, preset, path):
    serve_preset(target_server, preset, path)
    result = run_init("--url", target_server.url + path, "--json")
    assert (result.report["preset"], result.report["answer"]) == (preset, ANSWER_TEXT)
    assert (
        len(result.report["requests"]) == len(target_server.calls) <= PRESET_NAMES.index(preset) + 1
    )


@pytest.mark.parametrize(
    "option", [("--model", "m"), ("--preset", "openai")], ids=["model", "preset"]
)
def test_model_or_preset_option_needs_one_probe_request(target_server, option):
    serve_preset(target_server, "openai")
    assert (
        run_init("--url", target_server.url, *option).exit_status,
        len(target_server.calls),
    ) == (0, 1)


def test_permissive_server_is_probed_again_with_detected_preset(target_server, project_directory):
    target_server.build_reply = lambda _: Reply([PRESET_RESPONSES["dify"].complete_body])
    run_init("--url", f"{target_server.url}/bot")
    assert ["query" in call.body for call in target_server.calls] == [False, True]
    assert read_target_settings(project_directory) == {
        "url": f"{target_server.url}/bot",
        "preset": "dify",
    }


def test_request_and_reply_formats_can_come_from_different_presets(pytester, target_server):
    openai_reply = Reply([PRESET_RESPONSES["openai"].complete_body])
    target_server.build_reply = lambda call: (
        openai_reply if "sessionId" in call.body else make_json_reply({}, 422)
    )
    assert run_printed_command(pytester, run_init("--url", target_server.url)).ret == 0


def test_stream_error_event_advances_to_next_preset(target_server):
    preset_response = PRESET_RESPONSES["ask-ai"]
    target_server.build_reply = lambda call: Reply(
        [preset_response.complete_body if "thread_id" in call.body else preset_response.error_event]
    )
    assert run_init("--url", f"{target_server.url}/bot", "--json").report["preset"] == "ask-ai"


@pytest.mark.parametrize(
    ("probe_answer", "paraphrase"),
    [("I answer questions on returns.", "Ask me QUESTIONS."), ("返品の質問に答えます", "返品です")],
    ids=["english", "japanese"],
)
def test_starter_set_passes_paraphrase_and_fails_unrelated_answer(
    pytester, target_server, probe_answer, paraphrase
):
    target_server.set_reply_sequence(DEFAULT_QUESTION, probe_answer, paraphrase)
    result = run_init("--url", target_server.url)
    assert run_printed_command(pytester, result).ret == 0
    target_server.set_reply_sequence(DEFAULT_QUESTION, "Service unavailable")
    assert run_printed_command(pytester, result).ret == 1


def test_question_and_expected_phrases_are_treated_as_literals(pytester, target_server):
    question = 'no: {{question}} ${HOME} "x"\n# 007'
    result = run_init(
        "--url", target_server.url, "--question", question, "--expect", "007", "--expect", "14 days"
    )
    assert '"14 days"' in result.output
    assert '"007"' not in result.output
    assert run_printed_command(pytester, result).ret == 1
    assert set(target_server.questions) == {question}


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        (
            "text/event-stream",
            encode_sse(*(("say", {"id": "m-1", "w": word}) for word in ("Within ", "days"))),
        ),
        ("text/event-stream", encode_sse("Within", " days")),
        ("application/json", b'{\n"id": "7",\n"the-data": [{"answer": "Within days"}]}'),
        ("application/x-ndjson", encode_ndjson({"w": "Within "}, {"w": "days"})),
    ],
    ids=["sse-json", "sse-text", "json", "ndjson"],
)
def test_unknown_format_gets_working_inferred_rules(pytester, target_server, content_type, body):
    target_server.build_reply = lambda _: Reply([body], headers={"Content-Type": content_type})
    result = run_init("--url", f"{target_server.url}/bot")
    assert (result.exit_status, len(target_server.calls)) == (1, 1)
    # The raw response is indented below its content type, and the parsed answer follows it.
    excerpt_pattern = rf"{content_type}.*\n(  .*\n)*  .*Within.*\n(  .*\n)*\S.*: Within days\n"
    assert re.search(excerpt_pattern, result.output), result.output
    uncomment_inferred_rules(pytester.path)
    assert run_printed_command(pytester, result).ret == 0


@pytest.mark.parametrize(
    "end_event",
    [("over", {}), {"t": "end"}, {"the-end": True}, "[DONE]"],
    ids=["event-name", "type-field", "boolean-field", "sentinel"],
)
def test_inferred_rules_detect_truncated_stream(pytester, target_server, end_event):
    text_events = [{"t": "say", "w": word} for word in ("Within ", "days")]
    target_server.build_reply = lambda _: Reply([encode_sse(*text_events, end_event)])
    result = run_init("--url", f"{target_server.url}/bot")
    uncomment_inferred_rules(pytester.path, extra_lines="    retries: 0\n")
    assert run_printed_command(pytester, result).ret == 0
    target_server.build_reply = lambda _: Reply([encode_sse(*text_events, {"t": "fail"})])
    truncated_run = run_printed_command(pytester, result)
    assert truncated_run.ret == 1
    assert re.search("target: .*truncated.*end event", str(truncated_run.stdout))


@pytest.mark.parametrize(
    ("reply", "expected_request_count", "expected_message"),
    [
        (make_json_reply({}, 401), 1, "--token"),
        (make_json_reply({}, 503), 1, "HTTP 503"),
        (make_json_reply({}, 307, Location="/elsewhere"), 1, "redirect"),
        (make_json_reply({"error": "no such model"}, 400), 8, "--model"),
        (Reply([b"<html>"], headers={"Content-Type": "text/html"}), 1, "--preset"),
        (Reply(make_stream_reply("Half of it").chunks, is_truncated=True), 1, "truncated"),
        (Reply([PRESET_RESPONSES["orchestrate"].error_event]), 8, "overloaded"),
    ],
    ids=["http-401", "http-503", "redirect", "http-400", "html", "truncated", "error-event"],
)
def test_failed_probe_writes_no_files(
    target_server, project_directory, reply, expected_request_count, expected_message
):
    target_server.build_reply = lambda _: reply
    result = run_init("--url", f"{target_server.url}/bot")
    assert (result.exit_status, expected_message in result.output) == (4, True)
    assert read_all_files(project_directory) == {}
    assert [call.path for call in target_server.calls] == ["/bot"] * expected_request_count


def test_unreachable_server_is_probed_once():
    result = run_init("--url", f"http://127.0.0.1:{find_unused_port()}")
    assert result.exit_status == 4
    assert result.output.count("POST http://127.0.0.1:") == 1
    assert "connection" in result.output


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        pytest.param(["--url", "localhost:80"], "HTTP URL", id="url-without-scheme"),
        pytest.param(["--url", ""], "empty", id="empty-url"),
        pytest.param(["--preset", "opnai"], "'openai'", id="unknown-preset"),
        pytest.param(["--header", SECRET], "Name: value", id="malformed-header"),
        pytest.param(["--token", "${UNSET_TOKEN}"], "variable UNSET_TOKEN", id="unset-variable"),
        pytest.param(["--judge-model", "m"], "--judge", id="judge-model-without-url"),
        pytest.param(
            ["--judge", "http://127.0.0.1", "--judge-server", "x"],
            "'llama.cpp'",
            id="unknown-judge-server",
        ),
        pytest.param(["--question", " "], "blank", id="blank-question"),
        pytest.param(
            ["--plugin-url", f"git+https://{SECRET}@127.0.0.1/x"],
            "credential",
            id="credential-in-plugin-url",
        ),
    ],
)
def test_invalid_option_is_rejected(project_directory, arguments, expected_message):
    result = run_init(*arguments)
    assert (result.exit_status, expected_message in result.output, SECRET in result.output) == (
        4,
        True,
        False,
    )
    assert read_all_files(project_directory) == {}


@pytest.mark.parametrize(
    ("options", "variable_name", "variable_value"),
    [
        (["--token", SECRET], "BOT_TOKEN", SECRET),
        (["--header", f"authorization: Basic {SECRET}"], "BOT_TOKEN", SECRET),
        (["--header", f"X-Api-Key: {SECRET}"], "BOT_X_API_KEY", SECRET),
        (["--header", f"Cookie: sid={SECRET}"], "BOT_COOKIE", f"sid={SECRET}"),
        (["--url", f"URL/bot?key={SECRET}"], "BOT_URL", f"URL/bot?key={SECRET}"),
    ],
    ids=["token", "basic-auth", "api-key", "cookie", "query-string"],
)
def test_credentials_are_sent_but_not_written(
    pytester, monkeypatch, target_server, options, variable_name, variable_value
):
    def handle_request(call):
        is_authenticated = SECRET in f"{call.path} {call.headers}"
        return (
            make_stream_reply(f"Welcome, {SECRET}")
            if is_authenticated
            else make_json_reply({}, 401)
        )

    target_server.build_reply = handle_request
    arguments = [option.replace("URL", target_server.url) for option in options]
    result = run_init("--url", target_server.url, *arguments, "--ci", "github")
    assert re.search(rf"variable {variable_name}\b", result.output)
    assert "s3cr3t" not in f"{result.output} {read_all_files(pytester.path)}"
    monkeypatch.setenv(variable_name, variable_value.replace("URL", target_server.url))
    assert run_printed_command(pytester, result).ret == 0


def test_config_references_existing_variable_that_holds_credential(
    project_directory, monkeypatch, target_server, judge_server
):
    monkeypatch.setenv("SHOP_KEY", SECRET)
    target_options = ["--url", target_server.url, "--token", SECRET, "--header", "X-Shop: acme"]
    judge_options = ["--judge", judge_server.url, "--judge-key", "the-judges-key"]
    result = run_init(*target_options, *judge_options, "--json")
    headers = read_target_settings(project_directory)["headers"]
    assert headers == {"X-Shop": "acme", "Authorization": "Bearer ${SHOP_KEY}"}
    (task,) = result.report["to_do"]
    assert "variable JUDGE_KEY" in task
    assert judge_server.calls == []


def test_variables_and_placeholders_are_written_unexpanded(
    project_directory, monkeypatch, target_server
):
    monkeypatch.setenv("SHOP_KEY", SECRET)
    url = f"{target_server.url}/bot?key=${{SHOP_KEY}}"
    result = run_init(
        "--url", url, "--header", "X-Session: {{session_id}}", "--token", "${SHOP_KEY}"
    )
    assert read_target_settings(project_directory) == {
        "url": url,
        "headers": {"X-Session": "{{session_id}}", "Authorization": "Bearer ${SHOP_KEY}"},
        "preset": "orchestrate",
    }
    assert (target_server.calls[0].path, SECRET in result.output) == (f"/bot?key={SECRET}", False)


def test_existing_files_are_not_overwritten(project_directory, target_server):
    run_init("--url", target_server.url, "--ci", "github")
    original_files = read_all_files(project_directory)
    assert (run_init("--url", target_server.url).exit_status, len(target_server.calls)) == (4, 1)
    result = run_init("--ci", "github", "--json")
    assert (result.report["written"], len(result.report["kept"])) == ([], 3)
    assert read_all_files(project_directory) == original_files


def test_printed_command_works_in_subdirectory_of_pytest_project(
    pytester, monkeypatch, target_server
):
    pytester.makeini("[pytest]")
    monkeypatch.chdir(pytester.mkdir("evals"))
    assert run_printed_command(pytester, run_init("--url", target_server.url)).ret == 0


def test_gitlab_job_goes_in_separate_file_when_config_exists(project_directory):
    (project_directory / ".gitlab-ci.yml").write_text("build: {script: make}\n")
    assert "`include: golden.gitlab-ci.yml`" in run_init("--ci", "gitlab").output
    assert "golden" in yaml.safe_load((project_directory / "golden.gitlab-ci.yml").read_bytes())


def test_generated_ci_jobs_match_manual(project_directory):
    run_init("--ci", "github", "--token", SECRET, "--plugin-url", "git+https://127.0.0.1/plugin")
    run_init("--ci", "gitlab")
    github, gitlab = (
        yaml.safe_load((project_directory / filename).read_bytes())
        for filename in ci.WORKFLOW_PATHS.values()
    )
    documented_github, documented_gitlab = (
        yaml.safe_load(text) for _, text in find_code_blocks("ci.md")[:2]
    )
    job, documented_job = github["jobs"]["golden"], documented_github["jobs"]["golden"]
    assert job["env"]["BOT_TOKEN"] == documented_job["env"]["BOT_TOKEN"]
    for step in documented_job["steps"]:
        assert step in job["steps"] or step["run"] in job["steps"][2]["run"].splitlines()
    assert set(documented_gitlab["golden"]["script"]) < set(gitlab["golden"]["script"])
    assert gitlab["golden"]["artifacts"] == documented_gitlab["golden"]["artifacts"]
    requirements = (project_directory / "requirements.txt").read_text()
    assert requirements == "pytest-golden-set @ git+https://127.0.0.1/plugin\n"
