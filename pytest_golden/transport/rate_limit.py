"""Adaptive client-side rate limiting, driven by HTTP 429 responses."""

import asyncio
import time

# Bounds of the interval between the starts of two requests.
_MIN_INTERVAL_SECONDS = 0.002
_MAX_INTERVAL_SECONDS = 10
_INTERVAL_INCREASE_FACTOR = 1.6
_INTERVAL_DECREASE_FACTOR = 0.97
# Open the circuit after this many seconds of consecutive HTTP 429 responses.
_RATE_LIMIT_TIMEOUT_SECONDS = 10
# After a successful response, outlast a 60-second rate-limit window.
_RATE_LIMIT_TIMEOUT_AFTER_SUCCESS_SECONDS = 90


class AdaptiveRateLimiter:
    """A request interval that starts at 0, grows on HTTP 429 and shrinks on success."""

    def __init__(self) -> None:
        self.success_count = 0
        self.has_timed_out = False
        self._interval_seconds = 0.0
        self._lock = asyncio.Lock()
        self._last_start_time = 0.0
        self._last_increase_time = 0.0
        self._blocked_until = 0.0
        self._rejected_since: float | None = None

    async def acquire_permit(self) -> float:
        """Wait until a request may start, and return that time on the monotonic clock."""
        if self._interval_seconds:
            async with self._lock:
                # Recompute after each sleep, because a rejection can extend the delay.
                while not self.has_timed_out and (delay_seconds := self._compute_delay()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(delay_seconds)
        self._last_start_time = time.monotonic()
        return self._last_start_time

    def record_success(self) -> None:
        self.success_count += 1
        self._rejected_since = None
        if self._interval_seconds > _MIN_INTERVAL_SECONDS / 2:
            self._interval_seconds *= _INTERVAL_DECREASE_FACTOR
        else:
            self._interval_seconds = 0

    def record_rejection(self, start_time: float, retry_after_seconds: float) -> None:
        """Record HTTP 429 for the request that `acquire_permit` admitted at `start_time`."""
        now = time.monotonic()
        self._blocked_until = max(self._blocked_until, now + retry_after_seconds)
        # Concurrent requests are rejected together, so they increase the interval only once.
        if start_time >= self._last_increase_time:
            interval_seconds = self._interval_seconds * _INTERVAL_INCREASE_FACTOR
            self._interval_seconds = min(
                max(interval_seconds, _MIN_INTERVAL_SECONDS), _MAX_INTERVAL_SECONDS
            )
            self._last_increase_time = now
        self._rejected_since = self._rejected_since or now
        timeout_seconds = (
            _RATE_LIMIT_TIMEOUT_AFTER_SUCCESS_SECONDS
            if self.success_count
            else _RATE_LIMIT_TIMEOUT_SECONDS
        )
        self.has_timed_out = now - self._rejected_since > timeout_seconds + retry_after_seconds

    def _compute_delay(self) -> float:
        """Return the seconds until the next request may start."""
        next_start_time = max(self._last_start_time + self._interval_seconds, self._blocked_until)
        return next_start_time - time.monotonic()
