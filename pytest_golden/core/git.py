"""Repository metadata from git and from CI environment variables."""

import json
import os
import re
import subprocess
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

# CI checkouts have a detached HEAD. A pull request's source branch precedes its target branch.
_BRANCH_VARIABLES = (
    "GITHUB_HEAD_REF",
    "GITHUB_REF_NAME",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "CI_COMMIT_REF_NAME",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",
    "BUILD_SOURCEBRANCH",
    "BITBUCKET_BRANCH",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
    "CHANGE_BRANCH",
    "BRANCH_NAME",
    "GIT_BRANCH",
)
_COMMIT_VARIABLES = (
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "BUILD_SOURCEVERSION",
    "BITBUCKET_COMMIT",
    "BUILDKITE_COMMIT",
    "CIRCLE_SHA1",
    "GIT_COMMIT",
)
_MAX_ANCESTOR_COUNT = 100_000


class GitCheckout:
    """The git working tree at `root`. Without git or a repository, CI variables are used."""

    def __init__(self, root: Path) -> None:
        self._directory = root

    def _run_git(self, *arguments: str) -> str:
        """Return the stdout of `git` with `arguments`, or an empty string if it fails."""
        command = ["git", "-C", str(self._directory), *arguments]
        try:
            process = subprocess.run(
                command, capture_output=True, stdin=subprocess.DEVNULL, check=True
            )
        except OSError, subprocess.CalledProcessError:
            return ""
        return process.stdout.decode(errors="replace").strip()

    @cached_property
    def root(self) -> Path:
        return Path(self._run_git("rev-parse", "--show-toplevel") or self._directory).resolve()

    def get_relative_path(self, path: Path) -> str:
        """Return `path` relative to the repository root, which is the same in every clone."""
        return Path(os.path.relpath(path.resolve(), self.root)).as_posix()

    def get_absolute_path(self, relative_path: str) -> Path:
        return (self.root / relative_path).resolve()

    @cached_property
    def project(self) -> str:
        remote = self._run_git("config", "remote.origin.url") or _read_first_variable(
            "GITHUB_REPOSITORY", "CI_PROJECT_PATH"
        )
        return re.split("[/:]", remote.rstrip("/"))[-1].removesuffix(".git") or self.root.name

    @cached_property
    def commit(self) -> str:
        commit = self._run_git("rev-parse", "--verify", "HEAD")
        return commit or _read_first_variable(*_COMMIT_VARIABLES)

    @cached_property
    def commit_time(self) -> int:
        return int(self._run_git("log", "-1", "--no-show-signature", "--format=%ct") or time.time())

    @cached_property
    def branch(self) -> str:
        ci_reference = _read_first_variable(*_BRANCH_VARIABLES)
        ci_branch = ci_reference.removeprefix("refs/heads/").removeprefix("origin/")
        return ci_branch or self._run_git("symbolic-ref", "--short", "HEAD")

    @cached_property
    def default_branch(self) -> str:
        with suppress(OSError, ValueError, KeyError):
            event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
            return str(event["repository"]["default_branch"])
        branch = _read_first_variable("CI_DEFAULT_BRANCH") or self._run_git(
            "symbolic-ref", "--short", "refs/remotes/origin/HEAD"
        )
        return branch.removeprefix("origin/") or self._infer_default_branch()

    def _infer_default_branch(self) -> str:
        branches = self._run_git("branch", "--all", "--format=%(refname:short)").split()
        names = {branch.removeprefix("origin/") for branch in branches}
        return "master" if "master" in names and "main" not in names else "main"

    @cached_property
    def _ancestors(self) -> frozenset[str]:
        if self._run_git("rev-parse", "--is-shallow-repository") != "false":
            return frozenset()
        return frozenset(
            self._run_git("rev-list", f"--max-count={_MAX_ANCESTOR_COUNT}", "HEAD").split()
        )

    @cached_property
    def _descendants(self) -> frozenset[str]:
        return frozenset(self._run_git("rev-list", "--ancestry-path", "--all", "^HEAD").split())

    def is_ancestor_of(self, commit: str, commit_time: int) -> bool:
        """Return whether HEAD is a proper ancestor of `commit`.

        A shallow clone has no ancestry data, so it compares `commit_time` instead.
        """
        if commit == self.commit:
            return False
        return commit in self._descendants if self._ancestors else commit_time > self.commit_time

    def is_descendant_of(self, commit: str, commit_time: int) -> bool:
        """Return whether HEAD is `commit` or a descendant of it.

        A shallow clone has no ancestry data, so it compares `commit_time` instead.
        """
        return commit in self._ancestors if self._ancestors else commit_time <= self.commit_time


def is_in_ci() -> bool:
    value = _read_first_variable("CI", "TF_BUILD", "JENKINS_URL")
    return value.lower() not in ("", "0", "false", "no")


def _read_first_variable(*names: str) -> str:
    """Return the first non-empty value among the environment variables `names`."""
    return next(filter(None, map(os.environ.get, names)), "")
