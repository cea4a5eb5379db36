"""Token refresh, cookies, mutual TLS and the redaction of credentials."""

import asyncio
import re
import time

import pytest
import yaml

from pytest_golden.core.errors import ErrorCode, MeasurementError
from tests.support.http_target import run_conversation, run_with_target, send_turns
from tests.support.project import make_item_spec, make_item_specs
from tests.support.servers import make_json_reply, make_judge_reply, make_stream_reply
from tests.support.tls import TlsJudgeServer, TlsTargetServer, create_certificate_authority

# Prints token-N on its Nth invocation, and appends one line to the file `runs` each time.
COUNTING_TOKEN_COMMAND = "echo >> runs; echo token-$(grep -c '' runs)"
TLS_FILES = {"ca": "ca.pem", "cert": "client.pem", "key": "client.key"}


def build_reply_with_cookie(text, cookie):
    reply = make_stream_reply(text)
    reply.headers["Set-Cookie"] = cookie
    return reply


def test_concurrent_requests_share_one_token_refresh(target_server, tmp_path):
    refreshed_header = "Bearer token-2"
    target_server.script["q"] = lambda call: (
        "ok" if call.headers["Authorization"] == refreshed_header else make_json_reply({}, 401)
    )
    conversations = run_with_target(
        lambda target: asyncio.gather(
            *(send_turns(target, "q", "q", session_id=session_id) for session_id in "abcdef")
        ),
        url=target_server.url,
        auth={"command": COUNTING_TOKEN_COMMAND, "cwd": tmp_path},
    )
    assert {answer.text for turns in conversations for answer in turns} == {"ok"}
    assert (tmp_path / "runs").read_text() == "\n\n"


def test_401_response_is_retried_once_with_refreshed_token(target_server, tmp_path):
    target_server.script["q"] = make_json_reply({}, 401)
    with pytest.raises(MeasurementError, match="HTTP 401") as error_info:
        run_conversation(
            "q",
            url=target_server.url,
            retries=2,
            auth={"command": COUNTING_TOKEN_COMMAND, "cwd": tmp_path},
        )
    assert error_info.value.code is ErrorCode.UNAUTHORIZED
    assert [call.headers["Authorization"] for call in target_server.calls] == [
        "Bearer token-1",
        "Bearer token-2",
    ]


def test_latency_excludes_token_command_duration(target_server):
    start_time = time.perf_counter()
    [answer] = run_conversation(
        "q", url=target_server.url, auth={"command": "sleep 0.3; echo token"}
    )
    assert answer.latency_ms < 1000 * (time.perf_counter() - start_time) - 300


@pytest.mark.parametrize(
    ("command", "error_pattern"),
    [
        ("echo log in first >&2; exit 3", r"auth.command.*status 3 \(log in first\)"),
        ("true", "auth.command.*one token"),
        ("echo Logging in; echo token", "auth.command.*one token"),
        ("sleep 60; echo token", r"auth.command.*timeout.* 0\.5 s"),
    ],
    ids=["nonzero-exit", "empty-output", "multiline-output", "timeout"],
)
def test_token_command_failure_prevents_request(target_server, command, error_pattern):
    with pytest.raises(MeasurementError, match=error_pattern) as error_info:
        run_conversation(
            "q",
            url=target_server.url,
            auth={"command": command, "timeout": 0.5 if "sleep" in command else 30},
        )
    assert error_info.value.code is ErrorCode.UNAUTHORIZED
    assert not target_server.calls


def test_response_cookies_are_scoped_to_one_conversation(target_server):
    target_server.script = {
        "login": build_reply_with_cookie("ok", "sid=new; Path=/; Secure; HttpOnly"),
        "logout": build_reply_with_cookie("ok", "sid=; Path=/; Max-Age=0"),
    }

    async def run_three_conversations(target):
        await send_turns(target, "login", "q", "logout", "q", "login")
        await send_turns(target, "q", session_id="other")
        await send_turns(target, "q")

    target_settings = {"cookies": {"sid": "configured"}, "headers": {"Cookie": "a=1"}}
    run_with_target(run_three_conversations, url=target_server.url, **target_settings)
    cookie_headers = [call.headers["Cookie"] for call in target_server.calls]
    assert cookie_headers == [
        f"sid={sid}; a=1" for sid in ["configured", "new", "new", *["configured"] * 4]
    ]


def test_non_ascii_cookie_is_sent_as_utf_8(target_server):
    run_conversation("q", url=target_server.url, cookies={"city": "서울"})
    assert target_server.calls[0].headers["Cookie"].encode("latin-1").decode() == "city=서울"


def read_all_output(project, run):
    """Return the terminal output and the content of every file under `.golden` and `out`."""
    files = [
        path
        for directory in (".golden", "out")
        for path in (project.path / directory).rglob("*")
        if path.is_file()
    ]
    return run.output.encode() + b"".join(path.read_bytes() for path in files)


def test_echoed_credentials_are_redacted_in_all_output(
    project, target_server, judge_server, monkeypatch
):
    def format_credentials(call):
        return f"{call.headers['Authorization']} {call.headers['Cookie']}"

    monkeypatch.setenv("WHO", "a;$(b)")
    project.target.update(
        auth={"command": 'echo "s3cret-${WHO}"'}, cookies={"a": "configured-s3cret"}
    )
    project.settings["judge"].update(auth={"command": "echo j-s3cret"}, cookies={"b": "jar-s3cret"})
    target_server.script = {
        "q0": lambda call: build_reply_with_cookie(
            f"{format_credentials(call)} set-s3cret", "s=set-s3cret; Path=/"
        ),
        "q1": lambda call: make_json_reply(
            [format_credentials(call), "bad-s3cret"], 400, **{"Set-Cookie": "s=bad-s3cret"}
        ),
    }
    judge_server.script = {
        "q2": lambda call: make_judge_reply(False, reason=format_credentials(call))
    }
    project.write_set(make_item_specs(3))
    project.write("test_user.py", "def test_user(golden_answer):\n print(golden_answer)\n assert 0")
    run = project.run("test_user.py", "--showlocals", "-rA", "--log-level=DEBUG")
    assert format_credentials(target_server.calls[0]) == "Bearer s3cret-a;$(b) a=configured-s3cret"
    assert "Bearer [redacted] b=[redacted]" in run.get_item("q2")["reason"]
    assert b"s3cret" not in read_all_output(project, run)


def test_tls_files_and_token_command_resolve_relative_to_settings_file(project):
    authority = create_certificate_authority(project.path / "ci")
    project.write("ci/token", "from-the-file")
    project.write_set([make_item_spec(0)])
    with TlsTargetServer(authority) as target_server, TlsJudgeServer(authority) as judge_server:
        project.target.update(url=target_server.url, tls=TLS_FILES, auth={"command": "cat token"})
        project.settings["judge"].update(url=judge_server.url, tls=TLS_FILES)
        project.write("ci/settings.yaml", yaml.safe_dump(project.settings))
        run = project.run("--golden-config=ci/settings.yaml")
    assert (run.exit_status, run.get_item("q0")["status"]) == (0, "passed")
    assert (target_server.calls[0].headers["Authorization"], len(judge_server.calls)) == (
        "Bearer from-the-file",
        1,
    )


@pytest.mark.parametrize(
    ("tls_keys", "error_pattern"),
    [([], "certificate verify failed"), (["cert", "key"], "verify failed"), (["ca"], "127.0.0.1")],
    ids=["no-tls-settings", "missing-ca", "missing-client-certificate"],
)
def test_mutual_tls_failure_prevents_request(tmp_path, tls_keys, error_pattern):
    tls_settings = {key: tmp_path / TLS_FILES[key] for key in tls_keys} or None
    with (
        TlsTargetServer(create_certificate_authority(tmp_path)) as target_server,
        pytest.raises(MeasurementError, match=error_pattern) as error_info,
    ):
        run_conversation("q", url=target_server.url.upper(), tls=tls_settings)
    assert error_info.value.code is ErrorCode.CONNECTION_FAILED
    assert not target_server.calls


def test_invalid_ca_file_is_usage_error(project, target_server):
    project.write_set([make_item_spec(0)])
    project.target["tls"] = {"ca": project.write("ca.pem", "nothing").name}
    run = project.run()
    assert (run.exit_status, target_server.calls) == (4, [])
    assert re.search(r"tls\.ca: .*ca\.pem.*PEM", run.output)


def test_xdist_worker_redacts_token_fetched_by_another_worker(project, target_server):
    project.target["auth"] = {"command": "echo s3cret-$$"}
    target_server.delay = 0.05
    target_server.script = {
        f"q{index}": lambda call: call.headers["Authorization"] for index in range(20)
    }
    project.write_set(make_item_specs(20))
    run = project.run("-n", "2")
    assert "Bearer [redacted]" in run.output
    assert b"s3cret" not in read_all_output(project, run)
