"""Exceptions with codes. Code branches on `code`; the message is for people."""

from enum import StrEnum, auto


class ErrorCode(StrEnum):
    # Input files, settings and options
    INVALID_INPUT = auto()
    UNKNOWN_KEY = auto()
    MISSING_VALUE = auto()
    INVALID_VALUE = auto()
    DUPLICATE = auto()
    SYNTAX_ERROR = auto()
    UNREADABLE_FILE = auto()
    UNSUPPORTED_FORMAT = auto()
    LIMIT_EXCEEDED = auto()
    NOT_FOUND = auto()
    # Calls of targets, judges and checks
    MEASUREMENT_FAILED = auto()
    CONNECTION_FAILED = auto()
    UNAUTHORIZED = auto()
    HTTP_ERROR = auto()
    TIMEOUT = auto()
    CIRCUIT_OPEN = auto()
    INVALID_RESPONSE = auto()
    TRUNCATED_RESPONSE = auto()
    INVALID_VERDICT = auto()
    # The history
    STORAGE_FAILED = auto()
    INTEGRITY_VIOLATION = auto()


class GoldenError(Exception):
    """Base class of this package's exceptions."""

    code: ErrorCode

    def __init__(self, message: str, code: ErrorCode | None = None) -> None:
        super().__init__(message)
        if code:
            self.code = code


class InputError(GoldenError):
    """Sets, settings or options are invalid. The message has one line for each error."""

    code = ErrorCode.INVALID_INPUT


class MeasurementError(GoldenError):
    """An attempt produced no usable answer or verdict."""

    code = ErrorCode.MEASUREMENT_FAILED


class StorageError(GoldenError):
    """The history could not be read or written."""

    code = ErrorCode.STORAGE_FAILED


def format_error(error: BaseException) -> str:
    """Return the message of `error`, prefixed with its type unless it is a `GoldenError`."""
    if isinstance(error, GoldenError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
