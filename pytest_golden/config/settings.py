"""The models for the settings that are merged from the file, the environment and the options."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from pytest_golden.config.endpoints import (
    AbsolutePath,
    JudgeSettings,
    Ratio,
    SensitiveModel,
    TargetSettings,
)
from pytest_golden.models.base import Model, NonBlank, OneOrMany
from pytest_golden.models.items import AttemptCount, Name
from pytest_golden.models.measurements import Metric
from pytest_golden.models.phrases import Pattern

_DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")
_DEFAULT_COMMAND_MAX_RERUNS = 2


class Shard(NamedTuple):
    """The 1-based `number` of a shard, out of `total`."""

    number: int
    shard_count: int


def _validate_run_id(run_id: str) -> str:
    if run_id.startswith("."):
        raise ValueError(f"is {run_id!r}; it is a directory name, so it cannot start with a dot")
    return run_id


def _parse_path_or_run_id(value: object) -> object:
    path = Path(str(value)).expanduser()
    is_file = len(path.parts) > 1 or path.suffix.lower() in _DATA_SUFFIXES or path.is_file()
    return path.absolute() if is_file else value


def _parse_shard(value: object) -> Shard:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"is {value!r}; write I/N, with I from 1 to N")
    return Shard(int(match[1]), int(match[2]))


RunId = Annotated[Name, AfterValidator(_validate_run_id)]
PathOrRunId = Annotated[Path | str, BeforeValidator(_parse_path_or_run_id)]


class GateSettings(Model):
    mode: Literal["block", "report"] = "block"
    min_pass_rate: Ratio = 0.8
    max_drop: float = Field(default=3, ge=0, le=100)
    max_errors: int = Field(default=0, ge=0)
    max_reasks: int = Field(default=15, ge=0, le=100)
    baseline_branch: NonBlank | None = None
    require_baseline: Literal["auto", "true", "false"] = "auto"
    watch: Annotated[tuple[NonBlank, ...], OneOrMany] = ()
    min_metrics: dict[Metric, Ratio] = Field(default_factory=dict)
    # The arguments of each additional gate rule, by its registered name.
    rules: dict[str, JsonValue] = Field(default_factory=dict)

    def get_max_reruns(self, target: TargetSettings) -> int:
        """Return the rerun limit for `target`. Commands are costly, so their default is lower."""
        if target.command and "max_reasks" not in self.model_fields_set:
            return _DEFAULT_COMMAND_MAX_RERUNS
        return self.max_reasks


class SettingsFile(SensitiveModel):
    """The keys of `golden.config.yaml`."""

    targets: dict[Name, TargetSettings] = Field(default_factory=dict)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)
    gate: GateSettings = Field(default_factory=GateSettings)
    db: NonBlank | None = None
    project: NonBlank | None = None
    redact: Annotated[tuple[Pattern, ...], OneOrMany] = ()


class RunOptions(Model):
    """The options that apply to a single run, and cannot be set in the settings file."""

    k: AttemptCount | None = None
    run_id: RunId | None = None
    label: str = ""
    prefetch: Literal["auto", "always", "never"] = "auto"
    report_json: AbsolutePath | None = None
    report_markdown: AbsolutePath | None = None
    report_html: AbsolutePath | None = None
    report_files: Annotated[tuple[AbsolutePath, ...], OneOrMany] = ()
    artifacts: AbsolutePath | None = None
    baseline: PathOrRunId | None = None
    resume: RunId | None = None
    shard: Annotated[Shard, BeforeValidator(_parse_shard)] | None = None
    replay: PathOrRunId | None = None
    evidence: Literal["fixture", "production"] | None = None


class Settings(SettingsFile):
    options: RunOptions = Field(default_factory=RunOptions)
    target_name: str = "default"
    # The directory of the settings file, whether or not the file exists.
    directory: Path = Path()
    # True for an explicit `judge: none`, and False if the judge is only unconfigured.
    is_judge_disabled: bool = False
    # The values of `${NAME}` references that may be credentials.
    environment_secrets: tuple[str, ...] = ()

    @property
    def target(self) -> TargetSettings:
        return self.targets[self.target_name]
