"""JMESPath queries over an answer and its observations."""

import json
import re
from typing import Any, NoReturn

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError

from pytest_golden.core.errors import ErrorCode, MeasurementError
from pytest_golden.models.answers import Answer
from pytest_golden.models.expectations import JSON_PATH_ROOTS, JSON_PATH_ROOTS_HINT
from pytest_golden.models.serialization import ANSWER_MAPPER

_ANSWER_ROOT_PATTERN = re.compile(r"(?<![.\w])answer\b")


class ArgumentTypeError(Exception):
    """A JMESPath function received a value of a type that it does not accept."""


class AnswerDocument:
    """The data that the `path` of a `json` check queries."""

    def __init__(self, answer: Answer) -> None:
        self._root = _StrictRoot(
            (name, value)
            for name, value in ANSWER_MAPPER.to_dict(answer).items()
            if value is not None and name in JSON_PATH_ROOTS
        )
        try:
            self._root["answer"] = json.loads(answer.text, parse_constant=_reject_constant)
            self._is_json = True
        except ValueError, RecursionError:
            self._root["answer"] = answer.text
            self._is_json = False

    def evaluate_path(self, path: str) -> Any:
        """Return the value at `path`.

        Raises ArgumentTypeError if the data has the wrong type, and MeasurementError if `path` is
        invalid or reads an unreported observation.
        """
        try:
            return jmespath.search(path, self._root)
        except JMESPathTypeError as error:
            if error.current_value is self._root:
                raise MeasurementError(
                    f"{error.function_name}() needs a path as its argument, not the root object",
                    ErrorCode.INVALID_VALUE,
                ) from None
            expected_types = " or ".join(error.expected_types)
            raise ArgumentTypeError(
                f"{error.function_name}() requires an argument of type {expected_types}"
            ) from None
        except JMESPathError as error:
            raise MeasurementError(str(error), ErrorCode.INVALID_VALUE) from None

    def is_plain_text_query(self, path: str) -> bool:
        """Return whether `path` reads `answer` although the answer is not JSON."""
        return not self._is_json and _ANSWER_ROOT_PATTERN.search(path) is not None


class _StrictRoot(dict[str, Any]):
    """A root object that raises for a missing key, where JMESPath would return null as a result."""

    def get(self, key: str, default: Any = None) -> Any:
        if key in self:
            return self[key]
        if key in JSON_PATH_ROOTS:
            raise MeasurementError(f"the target does not report {key}", ErrorCode.MISSING_VALUE)
        raise MeasurementError(
            f"there is no observation {key!r}; {JSON_PATH_ROOTS_HINT}", ErrorCode.UNKNOWN_KEY
        )


def _reject_constant(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
