"""The private APIs of pytest and execnet that the plugin depends on."""

import threading
from types import SimpleNamespace

import execnet
import pytest

from pytest_golden.plugin.compat import get_fixture_definitions, serialize_gateway_writes


@pytest.fixture(scope="module")
def shared_value():
    return "outer"


class TestFixtureDefinitions:
    @pytest.fixture
    def shared_value(self, shared_value):
        return "inner"

    def test_innermost_definition_is_returned(self, request, shared_value):
        definition = get_fixture_definitions(request.node)["shared_value"]
        assert (shared_value, definition.scope) == ("inner", "function")
        assert definition.func.__qualname__ == "TestFixtureDefinitions.shared_value"
        assert definition.baseid.endswith("TestFixtureDefinitions")


def test_execnet_channel_sends_through_patched_gateway_method():
    group = execnet.Group()
    try:
        gateway = group.makegateway("popen")
        channel = gateway.remote_exec("channel.send(channel.receive())")
        send_message, message_codes = gateway._send, []
        gateway._send = lambda code, *args: (message_codes.append(code), send_message(code, *args))
        serialize_gateway_writes(gateway)
        channel.send(b"ping")
        assert len(message_codes) == 1
        assert channel.receive(10) == b"ping"
    finally:
        group.terminate(5)


def test_gateway_writes_do_not_overlap():
    barrier, overlaps = threading.Barrier(2), []

    def send_message():
        try:
            barrier.wait(0.1)
        except threading.BrokenBarrierError:
            overlaps.append(False)
        else:
            overlaps.append(True)

    gateway = SimpleNamespace(_send=send_message)
    serialize_gateway_writes(gateway)
    threads = [threading.Thread(target=gateway._send) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert overlaps == [False, False]
