"""Regular expression search with a timeout, since a user's pattern may backtrack indefinitely."""

import regex
lazy import quickjs  # type: ignore[import-untyped]

REGEX_TIMEOUT_SECONDS = 1
_JAVASCRIPT_SEARCH = "(pattern, text) => new RegExp(pattern).test(text)"


class JavaScriptError(Exception):
    """The JavaScript engine could not compile or execute a pattern."""


def search_regex(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches in `text`. Raises TimeoutError."""
    return regex.search(pattern, text, timeout=REGEX_TIMEOUT_SECONDS) is not None


def search_javascript_regex(
    pattern: str, text: str, timeout_seconds: float = REGEX_TIMEOUT_SECONDS
) -> bool:
    """Return whether `pattern` matches in `text`. Raises TimeoutError or JavaScriptError."""
    # A context is bound to one thread, and creating one takes about 0.1 ms.
    context = quickjs.Context()
    context.set_time_limit(timeout_seconds)
    try:
        return bool(context.eval(_JAVASCRIPT_SEARCH)(pattern, text))
    except quickjs.JSException as error:
        error_message = str(error).partition("\n")[0].partition(": ")[2]
        if error_message == "interrupted":  # quickjs has no exception type for a timeout
            raise TimeoutError from None
        raise JavaScriptError(error_message) from None
