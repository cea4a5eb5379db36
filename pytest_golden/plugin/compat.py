"""All uses of private APIs of pytest and execnet. Each has a test."""

import threading
from typing import Any

import pytest


def get_fixture_definitions(node: pytest.Item) -> dict[str, pytest.FixtureDef[Any]]:
    """Return the definition of each fixture that applies to `node`, before any is set up."""
    definitions = node._fixtureinfo.name2fixturedefs  # type: ignore[attr-defined]
    return {name: overrides[-1] for name, overrides in definitions.items()}


def serialize_gateway_writes(gateway: Any) -> None:
    """Add a lock to an execnet gateway, on which xdist and this plugin send from two threads."""
    send_message, lock = gateway._send, threading.RLock()

    def send_with_lock(*args: Any, **kwargs: Any) -> None:
        with lock:
            send_message(*args, **kwargs)

    gateway._send = send_with_lock
