"""ASGI targets served in the pytest process: lifespan, streaming and response limits."""

import asyncio
import re
from contextlib import aclosing, asynccontextmanager

import pytest
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.targets.asgi import AsgiTarget
from tests.support.http_target import send_turns
from tests.support.project import make_item_specs
from tests.support.streams import CONTENT_EVENT, encode_event

APP_SOURCE = """
import pathlib, threading
from contextlib import asynccontextmanager
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

@asynccontextmanager
async def lifespan(app):
    yield {"word": "right"}
    with pathlib.Path(__file__).with_name("stopped").open("a") as log:
        log.write(threading.current_thread().name)

async def handle_chat(request):
    events = f"event: content\\ndata: {request.state.word}\\n\\n"
    return Response(events, media_type="text/event-stream")

app = Starlette(routes=[Route("/chat", handle_chat, methods=["POST"])], lifespan=lifespan)
"""


def create_streaming_app(generate_body, lifespan=None):
    async def handle_chat(request):
        return StreamingResponse(generate_body(), media_type="text/event-stream")

    return Starlette(
        routes=[Route("/api/orchestrate", handle_chat, methods=["POST"])], lifespan=lifespan
    )


def send_request(app, **settings):
    async def send_and_close():
        target = AsgiTarget(app, TargetSettings(retries=0, **settings), register_secrets=None)
        async with aclosing(target):
            return (await send_turns(target, "q"))[0]

    return asyncio.run(send_and_close())


@pytest.mark.parametrize("target_source", ["option", "fixture"])
def test_app_lifespan_runs_once_on_plugin_event_loop(project, target_server, target_source):
    project.write_set(make_item_specs(3))
    project.write("shop_app.py", APP_SOURCE)
    project.target["path"] = "/chat"
    if target_source == "option":
        project.options.append("--golden-target=asgi:shop_app:app")
    else:
        fixture_source = (
            "@pytest.fixture(scope='session')\ndef golden_target(): return shop_app.app"
        )
        project.write("conftest.py", f"import pytest, shop_app\n{fixture_source}")
    run = project.run("-Werror")
    assert (run.exit_status, run.report["passed"], target_server.calls) == (0, 3, [])
    assert (project.path / "stopped").read_text() == "golden-loop"


def test_unimportable_app_is_usage_error(project):
    project.write_set(make_item_specs(1))
    project.settings["targets"] = {"default": {"asgi": "nowhere:app"}}
    run = project.run()
    assert run.exit_status == 4
    assert re.search("asgi:nowhere:app.*ModuleNotFoundError", run.output)


def test_response_is_streamed_from_app_without_lifespan():
    async def serve_request(scope, receive, send):
        assert scope["type"] == "http"
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": CONTENT_EVENT, "more_body": True})
        await asyncio.sleep(0.4)
        await send({"type": "http.response.body"})

    answer = send_request(serve_request)
    assert answer.text == "14 days"
    assert answer.latency_ms - answer.first_text_ms > 200


async def stream_then_raise():
    yield CONTENT_EVENT
    raise KeyError("index")


async def stream_then_block():
    yield CONTENT_EVENT
    await asyncio.Event().wait()


async def stream_indefinitely():
    while True:
        yield encode_event("content", "x" * 100_000)
        await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("generate_body", "timeout_seconds", "expected_code", "error_pattern"),
    [
        (stream_then_raise, 10, ErrorCode.TRUNCATED_RESPONSE, "KeyError: 'index'"),
        (stream_then_block, 1, ErrorCode.TIMEOUT, r"response.*\b1 s"),
        (stream_indefinitely, 10, ErrorCode.LIMIT_EXCEEDED, "1 MB"),
    ],
    ids=["app-exception", "timeout", "size-limit"],
)
def test_incomplete_response_raises_measurement_error(
    generate_body, timeout_seconds, expected_code, error_pattern
):
    with pytest.raises(MeasurementError, match=error_pattern) as error_info:
        send_request(create_streaming_app(generate_body), timeout=timeout_seconds)
    assert error_info.value.code is expected_code


@pytest.mark.parametrize(
    ("startup_delay_seconds", "expected_code", "error_pattern"),
    [
        (0, ErrorCode.MEASUREMENT_FAILED, "start.*OSError: no index"),
        (60, ErrorCode.TIMEOUT, r"start.*0\.5 s"),
    ],
    ids=["exception", "timeout"],
)
def test_lifespan_startup_failure_raises_measurement_error(
    startup_delay_seconds, expected_code, error_pattern
):
    @asynccontextmanager
    async def run_lifespan(app):
        await asyncio.sleep(startup_delay_seconds)
        raise OSError("no index")
        yield

    with pytest.raises(MeasurementError, match=error_pattern) as error_info:
        send_request(
            create_streaming_app(stream_then_block, run_lifespan),
            timeout=0.5 if startup_delay_seconds else 10,
        )
    assert error_info.value.code is expected_code
