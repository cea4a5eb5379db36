"""Diffs of a directory that are independent of the commits and the index of its repository."""

import os
from pathlib import Path

from pytest_golden.core.processes import run_process
from pytest_golden.targets.process_errors import raise_for_process_error

_EMPTY_TREE_ID = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class DirectorySnapshots:
    """Snapshots of `work_tree` in a separate `git_directory`, which leaves its .git unchanged."""

    def __init__(self, work_tree: Path, git_directory: Path, timeout_seconds: float) -> None:
        self._work_tree = work_tree
        self._git_directory = git_directory
        self._timeout_seconds = timeout_seconds
        self._initial_tree_id = _EMPTY_TREE_ID

    async def take_initial_snapshot(self) -> None:
        self._initial_tree_id = await self._write_tree()

    async def compute_diff(self) -> str:
        """Return the patch from the initial snapshot to the current files."""
        tree_id = await self._write_tree()
        if tree_id == self._initial_tree_id:
            return ""
        arguments = ("-c", "core.quotePath=false", "diff-tree", "--patch", "--find-renames")
        patch = await self._run_git(self._work_tree, *arguments, self._initial_tree_id, tree_id)
        return patch.decode(errors="replace")

    async def _write_tree(self) -> str:
        """Store the current files as a git tree, and return its object id."""
        work_tree = self._work_tree
        if not any(work_tree.iterdir()):
            return _EMPTY_TREE_ID
        if not (self._git_directory / "HEAD").exists():
            await self._run_git(work_tree, "init", "--template=", "--object-format=sha1")
        (self._git_directory / "index").unlink(missing_ok=True)
        path_list = b"".join(path + b"\0" for path in await self._list_files(b""))
        await self._run_git(work_tree, "update-index", "--add", "-z", "--stdin", stdin=path_list)
        return (await self._run_git(work_tree, "write-tree")).decode().strip()

    async def _list_files(self, subdirectory: bytes) -> list[bytes]:
        """List the files in `subdirectory`, including nested repositories, unlike `git add`."""
        directory = self._work_tree / os.fsdecode(subdirectory)
        output = await self._run_git(directory, "ls-files", "--others", "--exclude-standard", "-z")
        paths = []
        for name in output.split(b"\0")[:-1]:
            if name.endswith(b"/"):
                paths.extend(await self._list_files(subdirectory + name))
            else:
                paths.append(subdirectory + name)
        return paths

    async def _run_git(self, work_tree: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        # HOME is omitted so that the user's git configuration and ignore files do not apply.
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DIR": str(self._git_directory),
            "GIT_WORK_TREE": str(work_tree),
        }
        result = await run_process(
            ["git", *arguments],
            work_tree,
            environment,
            self._timeout_seconds,
            stdin=stdin,
            skip_watchdog=True,
        )
        raise_for_process_error(result, "the diff cannot be computed: git")
        return result.stdout
