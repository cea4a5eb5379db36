"""Loading of sets outside a pytest run."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pytest_golden.checks.evaluation import get_argument_validators
from pytest_golden.core.errors import ErrorCode, InputError
from pytest_golden.datasets.loader import load_sets
from pytest_golden.models.items import GoldenSet
from pytest_golden.parsing.diagnostics import Diagnostic, DiagnosticCollector
from pytest_golden.services.project import ProjectContext

DEFAULT_SET_DIRECTORY = "golden"
_PYTEST_TIMEOUT_SECONDS = 120

type LoadedSets = tuple[list[GoldenSet], list[Diagnostic]]


def load_project_sets(project: ProjectContext, paths: Sequence[Path]) -> LoadedSets:
    """Return the sets at the absolute `paths` that could be loaded, and all errors.

    pytest is started only for a key that no installed package registers, which a hook may add.
    """
    collector = DiagnosticCollector()
    sets = load_sets(paths, collector, get_argument_validators(project.registry))
    diagnostics = collector.get_sorted_diagnostics()
    if not any(diagnostic.code is ErrorCode.UNKNOWN_KEY for diagnostic in diagnostics):
        return sets, diagnostics
    try:
        return _load_sets_with_pytest(project.root, paths)
    except InputError as error:
        message = f"could not load the project's custom checks: {error}"
        return sets, [*diagnostics, Diagnostic("pytest", 0, message, error.code)]


def _load_sets_with_pytest(root: Path, paths: Sequence[Path]) -> LoadedSets:
    with tempfile.TemporaryDirectory(prefix="golden-") as directory:
        output_path = Path(directory, "sets.pickle")
        # With --markers, pytest loads its plugins and conftests and runs no test.
        command = [sys.executable, "-m", "pytest", "--markers"]
        command += ["-p", "pytest_golden.plugin.set_export", f"--golden-export-sets={output_path}"]
        command += [f"--golden-set={path}" for path in paths]
        try:
            process = subprocess.run(
                command,
                cwd=root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PYTEST_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            message = f"no result within {_PYTEST_TIMEOUT_SECONDS} s"
            raise InputError(message, ErrorCode.TIMEOUT) from None
        if not output_path.exists():
            raise InputError(process.stderr.strip().rpartition("\n")[2])
        loaded_sets: LoadedSets = pickle.loads(output_path.read_bytes())
        return loaded_sets
