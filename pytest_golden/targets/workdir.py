"""The work directory of an attempt, and the environment of the scripts that run in it."""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_golden.config.endpoints import TargetSettings
from pytest_golden.core.processes import ProcessResult, run_process
from pytest_golden.targets.process_errors import raise_for_process_error
from pytest_golden.targets.snapshots import DirectorySnapshots

_INHERITED_VARIABLES = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ")
_SHELL_COMMAND = ("bash", "-c")


@dataclass(frozen=True)
class WorkdirConfig:
    """The configuration that all work directories of a run share."""

    settings: TargetSettings = field(default_factory=TargetSettings)
    project_directory: Path = field(default_factory=Path.cwd)

    @property
    def is_local(self) -> bool:
        """Return whether the target's state is in the work directory, isolated per attempt."""
        return bool(self.settings.command)

    async def run_script(
        self, name: str, script: str, cwd: Path, process_scope: ExitStack | None = None
    ) -> str:
        """Run a trusted `script`, which no agent has modified, and return the tail of its stdout.

        Its background processes run until `process_scope` closes, if that is passed.
        """
        environment = build_environment(self.settings)
        environment["GOLDEN_PROJECT_DIR"] = str(self.project_directory)
        result = await run_process(
            [*_SHELL_COMMAND, script],
            cwd,
            environment,
            self.settings.timeout,
            max_output_bytes=None,
            exit_stack=process_scope,
        )
        raise_for_process_error(result, name)
        return result.stdout.decode(errors="replace")

    def get_temporary_directory(self) -> Path:
        """Return the default temporary directory, or /tmp if it is in a repository or the project.

        There an agent could read the set files, and would commit to the enclosing repository.
        """
        default_directory = Path(tempfile.gettempdir()).resolve()
        is_in_repository = any(
            (directory / ".git").exists()
            for directory in (default_directory, *default_directory.parents)
        )
        if is_in_repository or default_directory.is_relative_to(self.project_directory.resolve()):
            return Path("/tmp").resolve()
        return default_directory


class Workdir:
    """The temporary directory of one attempt, with its snapshots and background processes."""

    def __init__(self, config: WorkdirConfig) -> None:
        self._config = config
        self.timeout_seconds = config.settings.timeout
        self._background_processes = ExitStack()
        self._temporary_directories = ExitStack()
        self._snapshots: DirectorySnapshots | None = None
        self.path = Path(
            tempfile.mkdtemp(prefix="golden-work-", dir=config.get_temporary_directory())
        )

    async def run_script(self, name: str, script: str) -> None:
        """Run the trusted `script`. Its background processes run until `close` is called."""
        await self._config.run_script(name, script, self.path, self._background_processes)

    async def run_check(self, script: str) -> ProcessResult:
        """Run `script` with only the agent's environment, because it may run the agent's code."""
        environment = build_environment(self._config.settings)
        arguments = [*_SHELL_COMMAND, script]
        return await run_process(
            arguments, self.path, environment, self.timeout_seconds, max_output_bytes=None
        )

    async def take_snapshot(self) -> None:
        git_directory = self._create_temporary_directory()
        self._snapshots = DirectorySnapshots(self.path, git_directory, self.timeout_seconds)
        await self._snapshots.take_initial_snapshot()

    async def get_diff(self) -> str | None:
        """Return the diff since `take_snapshot`, or None if that was not called."""
        return await self._snapshots.compute_diff() if self._snapshots else None

    def close(self) -> None:
        """Kill the background processes that `run_script` started."""
        self._background_processes.close()

    def clean_up(self, *, keep: bool) -> None:
        """Delete the snapshots and, unless `keep`, the directory. It is slow, so use a thread."""
        with self._temporary_directories, suppress(OSError):
            if not keep:
                # Unlike rmtree, TemporaryDirectory also deletes read-only entries.
                self.path.rename(self._create_temporary_directory() / self.path.name)

    def _create_temporary_directory(self) -> Path:
        """Create a sibling of the work directory, which `clean_up` deletes."""
        directory = tempfile.TemporaryDirectory(
            prefix="golden-", dir=self.path.parent, ignore_cleanup_errors=True
        )
        return Path(self._temporary_directories.enter_context(directory))


def build_environment(settings: TargetSettings) -> dict[str, str]:
    """Return the allowlisted environment variables, plus those that `settings` forwards."""
    inherited_environment = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED_VARIABLES or name.startswith("LC_")
    }
    return inherited_environment | settings.forwarded_environment
