"""A plugin with which `goldeneval` loads sets that use checks from `pytest_golden_checks`."""

import pickle
from pathlib import Path

import pytest

from pytest_golden.checks.evaluation import get_argument_validators
from pytest_golden.core.errors import InputError
from pytest_golden.datasets.loader import load_sets
from pytest_golden.parsing.diagnostics import DiagnosticCollector
from pytest_golden.plugin import resolve_set_paths
from pytest_golden.plugin.activation import create_registry


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--golden-export-sets", type=Path, help="pickle the sets to this file")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    try:
        validators = get_argument_validators(create_registry(config))
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    diagnostics = DiagnosticCollector()
    set_paths = resolve_set_paths(config, config.getoption("golden_set"))
    sets = load_sets(set_paths, diagnostics, validators)
    output_path = config.getoption("golden_export_sets")
    output_path.write_bytes(pickle.dumps((sets, diagnostics.get_sorted_diagnostics())))
