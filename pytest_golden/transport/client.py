"""An HTTP client for one server, with a timeout, a size limit, retries and a circuit breaker."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import lru_cache

import aiohttp
import httpx
import tenacity

from pytest_golden.config.endpoints import EndpointSettings
from pytest_golden.core.errors import ErrorCode, MeasurementError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.transport.auth import TokenError, add_cookies
from pytest_golden.transport.connection import SENT_AT_EXTENSION, Connection
from pytest_golden.transport.rate_limit import AdaptiveRateLimiter

MAX_BODY_BYTES = 32_000_000
MAX_RETRY_AFTER_SECONDS = 60
_MAX_ERROR_BODY_BYTES = 20_000
_ERROR_BODY_TIMEOUT_SECONDS = 2
_MIN_FAILURES_TO_OPEN_CIRCUIT = 5
_MAX_BACKOFF_SECONDS = 8
# Scales the backoff to at least one second, the shortest window of a rate limit.
_RATE_LIMIT_BACKOFF_FACTOR = 4
_TOO_MANY_REQUESTS = 429
# Client errors that do not depend on the request body.
_OUTAGE_CLIENT_STATUSES = (401, 403, 404, 405, 407, 408)
_ERROR_CODE_BY_STATUS = {
    401: ErrorCode.UNAUTHORIZED,
    403: ErrorCode.UNAUTHORIZED,
    404: ErrorCode.NOT_FOUND,
}

_parse_url = lru_cache(8)(httpx.URL)
_compute_backoff = tenacity.wait_combine(
    tenacity.wait_exponential(multiplier=0.25, max=_MAX_BACKOFF_SECONDS),
    tenacity.wait_random(0, 0.25),
)

type ResponseReader[T] = Callable[[httpx.Response, float], Awaitable[T]]


class RequestError(MeasurementError):
    """A request failed with a transport error, an error status or an invalid response."""

    def __init__(
        self,
        message: str,
        code: ErrorCode = ErrorCode.INVALID_RESPONSE,
        *,
        is_retryable: bool,
        status_code: int = 0,
        body: str = "",
        retry_after_seconds: float = 0,
    ) -> None:
        super().__init__(f"{message}: {body}" if body else message, code)
        self.summary = message
        self.is_retryable = is_retryable
        self.status_code = status_code
        self.body = body
        self.retry_after_seconds = retry_after_seconds

    @property
    def is_rate_limited(self) -> bool:
        return self.status_code == _TOO_MANY_REQUESTS

    @property
    def is_possible_outage(self) -> bool:
        """Return False for a 4xx status that one invalid request or a rate limit can cause."""
        return not 400 <= self.status_code < 500 or self.status_code in _OUTAGE_CLIENT_STATUSES


@dataclass
class RetryCounter:
    """The number of retries in all requests of one attempt."""

    count: int = 0


class HttpClient:
    """A client whose requests share one rate limiter and one circuit breaker."""

    def __init__(
        self, settings: EndpointSettings, transport: httpx.AsyncBaseTransport | None = None
    ) -> None:
        self._settings = settings
        # httpx.AsyncClient would log URLs and share cookies between attempts.
        self._transport = transport or Connection(settings)
        self._rate_limiter = AdaptiveRateLimiter()
        self._consecutive_failure_count = 0
        self.circuit_open_reason: str | None = None

    async def send_request[T](
        self,
        url: str,
        headers: Mapping[str, str],
        body: object,
        read_response: ResponseReader[T],
        retries: RetryCounter,
        *,
        method: str = "POST",
        cookie_jar: httpx.Cookies | None = None,
    ) -> T:
        """Send `body` as JSON, with retries, and return the result of `read_response`.

        `read_response` receives the open response and the time at which the request was sent, and
        may raise RequestError. `cookie_jar` stores the server's cookies, which are sent back.
        """
        request = _build_request(method, url, headers, body)
        max_retries = self._settings.retries
        last_success_count = 0

        def record_retry(state: tenacity.RetryCallState) -> None:
            retries.count += 1
            error = _get_request_error(state)
            logger.debug("retrying %s in %.2f s: %s", request.url, state.upcoming_sleep, error)

        def should_stop_retrying(state: tenacity.RetryCallState) -> bool:
            nonlocal max_retries, last_success_count
            success_count = self._rate_limiter.success_count
            is_rate_limited = _get_request_error(state).is_rate_limited
            # HTTP 429 does not consume a retry while other requests succeed.
            if max_retries and is_rate_limited and success_count > last_success_count:
                max_retries += 1
                last_success_count = success_count
            return state.attempt_number > max_retries

        call_with_retries = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._should_retry),
            stop=should_stop_retrying,
            wait=_compute_retry_delay,
            before_sleep=record_retry,
            reraise=True,
        )
        try:
            result: T = await call_with_retries(
                self._send_with_rate_limit, request, read_response, cookie_jar
            )
        except RequestError as error:
            self._record_failure(error)
            raise
        self._consecutive_failure_count = 0
        return result

    async def aclose(self) -> None:
        await self._transport.aclose()

    def _should_retry(self, error: BaseException) -> bool:
        return (
            isinstance(error, RequestError) and error.is_retryable and not self.circuit_open_reason
        )

    def _record_failure(self, error: RequestError) -> None:
        """Count `error` if it may be an outage, and open the circuit at the threshold."""
        if error.is_possible_outage:
            self._consecutive_failure_count += 1
        # Failures return faster than successes, so require one for each concurrent request.
        threshold = max(_MIN_FAILURES_TO_OPEN_CIRCUIT, self._settings.concurrency)
        if self._consecutive_failure_count >= threshold and not self.circuit_open_reason:
            self.circuit_open_reason = f"{threshold} consecutive requests failed ({error.summary})"

    async def _send_with_rate_limit[T](
        self,
        request: httpx.Request,
        read_response: ResponseReader[T],
        cookie_jar: httpx.Cookies | None,
    ) -> T:
        start_time = await self._rate_limiter.acquire_permit()
        if self.circuit_open_reason:
            raise MeasurementError(
                f"request not sent, because {self.circuit_open_reason}", ErrorCode.CIRCUIT_OPEN
            )
        try:
            result = await self._send_single_request(request, read_response, cookie_jar)
        except RequestError as error:
            if error.is_rate_limited:
                retry_after_seconds = error.retry_after_seconds if error.is_retryable else 0
                self._rate_limiter.record_rejection(start_time, retry_after_seconds)
                if self._rate_limiter.has_timed_out:
                    self.circuit_open_reason = (
                        f"all requests were rate-limited until the timeout ({error.summary})"
                    )
            raise
        self._rate_limiter.record_success()
        return result

    async def _send_single_request[T](
        self,
        request: httpx.Request,
        read_response: ResponseReader[T],
        cookie_jar: httpx.Cookies | None,
    ) -> T:
        """Send `request` once, and convert timeouts and transport errors to RequestError."""
        add_cookies(request, self._settings.cookies, cookie_jar)
        logger.debug("request: %s %s", request.method, request.url)
        start_time = time.perf_counter()
        response = None
        try:
            async with asyncio.timeout(self._settings.timeout):
                response = await self._transport.handle_async_request(request)
                logger.debug("response: HTTP %d from %s", response.status_code, request.url)
                async with aclosing(response):
                    if cookie_jar is not None and "set-cookie" in response.headers:
                        response.request = request
                        cookie_jar.extract_cookies(response)
                    if not response.is_success:
                        raise await _create_status_error(response)
                    sent_at = response.extensions.get(SENT_AT_EXTENSION, start_time)
                    return await read_response(response, sent_at)
        except TokenError as error:
            raise RequestError(str(error), error.code, is_retryable=False) from None
        except TimeoutError:
            message = f"no complete response within the timeout of {self._settings.timeout:g} s"
            raise RequestError(message, ErrorCode.TIMEOUT, is_retryable=False) from None
        except (httpx.RequestError, aiohttp.ClientError, OSError) as error:
            if response:
                message = "the response was truncated"
                code = ErrorCode.TRUNCATED_RESPONSE
            else:
                message = f"the connection to {request.url.netloc.decode()} failed"
                code = ErrorCode.CONNECTION_FAILED
            raise RequestError(message, code, is_retryable=True, body=format_error(error)) from None


async def iter_body(response: httpx.Response) -> AsyncIterator[bytes]:
    """Yield the body of `response`. Raises MeasurementError above `MAX_BODY_BYTES`."""
    async for chunk in response.aiter_bytes():
        if response.num_bytes_downloaded > MAX_BODY_BYTES:
            raise MeasurementError(
                f"the response exceeds the limit of {MAX_BODY_BYTES / 1e6:g} MB",
                ErrorCode.LIMIT_EXCEEDED,
            )
        yield chunk


async def read_body_prefix(response: httpx.Response) -> str:
    """Return the start of the body for an error message, even if `response` never completes."""
    prefix = bytearray()
    with suppress(httpx.RequestError, TimeoutError):
        async with asyncio.timeout(_ERROR_BODY_TIMEOUT_SECONDS):
            async for chunk in iter_body(response):
                prefix += chunk
                if len(prefix) > _MAX_ERROR_BODY_BYTES:
                    break
    return prefix.decode(errors="replace").strip()


def _build_request(
    method: str, url: str, headers: Mapping[str, str], body: object
) -> httpx.Request:
    merged_headers = httpx.Headers({"User-Agent": "pytest-golden-set"}, encoding="utf-8")
    for name, value in headers.items():
        if not value.isprintable():
            raise MeasurementError(
                f"the header {name} contains a line break or another unprintable character",
                ErrorCode.INVALID_VALUE,
            )
        merged_headers[name] = value
    request = httpx.Request(method, _parse_url(url), headers=merged_headers, json=body)
    request.headers.encoding = "utf-8"  # for the values that `add_cookies` sets
    return request


async def _create_status_error(response: httpx.Response) -> RequestError:
    status_code = response.status_code
    retry_after_seconds = _parse_retry_after(response.headers.get("retry-after", ""))
    message = f"HTTP {status_code}"
    is_retryable = status_code in (408, _TOO_MANY_REQUESTS) or status_code >= 500
    if status_code in (401, 403):
        message += ", the server rejects the credentials"
    elif response.has_redirect_location:
        message += ", a redirect, which is never followed; set url to the final URL"
    elif is_retryable and retry_after_seconds > MAX_RETRY_AFTER_SECONDS:
        message += (
            f" with Retry-After {retry_after_seconds:.0f} s, "
            f"over the limit of {MAX_RETRY_AFTER_SECONDS} s"
        )
        is_retryable = False
    return RequestError(
        message,
        _ERROR_CODE_BY_STATUS.get(status_code, ErrorCode.HTTP_ERROR),
        is_retryable=is_retryable,
        status_code=status_code,
        body=await read_body_prefix(response),
        retry_after_seconds=retry_after_seconds,
    )


def _parse_retry_after(header: str) -> float:
    """Parse `header` as seconds or an HTTP date. Return the delay in seconds, or 0 if invalid."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0.0


def _get_request_error(state: tenacity.RetryCallState) -> RequestError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RequestError), "only RequestError is retried"
    return error


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    """Return the exponential backoff or Retry-After in seconds, whichever is longer."""
    error = _get_request_error(state)
    backoff_seconds = _compute_backoff(state)
    if error.is_rate_limited and not error.retry_after_seconds:
        backoff_seconds *= _RATE_LIMIT_BACKOFF_FACTOR
    return max(min(_MAX_BACKOFF_SECONDS, backoff_seconds), error.retry_after_seconds)
