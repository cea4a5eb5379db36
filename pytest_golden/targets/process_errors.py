"""Conversion of a failed subprocess into a `MeasurementError`."""

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.core.processes import ProcessResult


def raise_for_process_error(result: ProcessResult, message_prefix: str) -> None:
    """Raise MeasurementError with `message_prefix` and the last output if `result` is a failure."""
    if result.error_message:
        code = ErrorCode.TIMEOUT if result.has_timed_out else ErrorCode.MEASUREMENT_FAILED
        raise MeasurementError(f"{message_prefix} {result.error_with_output}", code)
