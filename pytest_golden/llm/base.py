"""The interface of a chat model."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pytest_golden.core.errors import MeasurementError
from pytest_golden.transport.client import RetryCounter

type Message = Mapping[str, str]


class InvalidOutputError(MeasurementError):
    """The server responded, but its output is unusable. A second request may succeed."""


class ChatModel(Protocol):
    async def complete_chat(
        self, messages: Sequence[Message], request_id: str, retries: RetryCounter
    ) -> str:
        """Return the model's reply. Equal `request_id` and `messages` identify one request."""

    @property
    def circuit_open_reason(self) -> str | None:
        """Return why requests are no longer sent, if they are not."""

    async def aclose(self) -> None: ...
