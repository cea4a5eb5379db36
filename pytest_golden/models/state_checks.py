"""The models for `expected.state`: assertions on the working directory after an attempt."""

from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from pytest_golden.core.queries import compile_jq
from pytest_golden.models.base import Model, NonBlank, NotNull

STATE_NOT_REPLAYABLE_MESSAGE = (
    "its state checks need the work directory, which a saved answer does not hold"
)


def _validate_workdir_path(path: str) -> str:
    parsed_path = PurePosixPath(path)
    if parsed_path.is_absolute() or ".." in parsed_path.parts or not parsed_path.parts:
        raise ValueError(f"is {path!r}; give a path inside the work directory, without ..")
    return path


def _validate_jq_expression(expression: str) -> str:
    compile_jq(expression)
    return expression


_WorkdirPath = Annotated[NonBlank, AfterValidator(_validate_workdir_path)]


class FileText(Model):
    path: _WorkdirPath
    text: NonBlank


class LogQuery(Model):
    files: _WorkdirPath
    where: Annotated[NonBlank, AfterValidator(_validate_jq_expression)]


class StateCheck(Model):
    file_exists: Annotated[_WorkdirPath | None, NotNull] = None
    file_contains: Annotated[FileText | None, NotNull] = None
    cmd_exit0: Annotated[NonBlank | None, NotNull] = None
    git_diff_contains: Annotated[NonBlank | None, NotNull] = None
    log_contains: Annotated[LogQuery | None, NotNull] = None

    @model_validator(mode="after")
    def _validate_single_check(self) -> Self:
        if len(self.model_fields_set) != 1:
            check_types = ", ".join(type(self).model_fields)
            raise ValueError(f"needs exactly one check after each dash, of: {check_types}")
        return self

    @property
    def check_type(self) -> str:
        return min(self.model_fields_set)
