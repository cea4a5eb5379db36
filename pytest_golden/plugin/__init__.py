"""The pytest plugin's entry point. pytest loads it in every run, so it imports very little."""

import glob
import os
from pathlib import Path

import pytest

from pytest_golden.config.options import OPTIONS
from pytest_golden.plugin import hookspecs
from pytest_golden.plugin.fixtures import (  # noqa: F401 (pytest finds fixtures by name)
    golden_answer,
    golden_item,
    golden_judge,
    golden_result,
    golden_target,
    measured_golden_result,
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("golden", "golden sets (write options with =)")
    group.addoption(
        "--golden-set", action="append", metavar="PATH", help="a set file or directory; may repeat"
    )
    for option in OPTIONS.values():
        group.addoption(option.flag, action="append", metavar=option.metavar, help=option.help)
    parser.addini("golden_sets", "set files or directories to add to ordinary runs", type="paths")


def resolve_set_paths(config: pytest.Config, option_values: list[str] | None) -> list[Path]:
    """Return the paths from `--golden-set`, or else those from the ini key `golden_sets`."""
    if option_values and not all(option_values):
        raise pytest.UsageError("--golden-set is empty; give it a file or a directory")
    working_directory = config.invocation_params.dir
    paths = [working_directory / Path(value).expanduser() for value in option_values or ()]
    return [Path(os.path.normpath(path)) for path in paths or config.getini("golden_sets")]


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Load a conftest beside the sets now, so that its hooks reach the xdist controller too."""
    namespace = early_config.known_args_namespace
    if set_paths := resolve_set_paths(early_config, getattr(namespace, "golden_set", None)):
        default_paths = namespace.file_or_dir or _get_default_test_paths(early_config)
        namespace.file_or_dir = [*default_paths, *map(str, set_paths)]


def _get_default_test_paths(config: pytest.Config) -> list[str]:
    working_directory = config.invocation_params.dir
    patterns = config.getini("testpaths") if working_directory == config.rootpath else []
    test_paths = [
        path
        for pattern in patterns
        for path in glob.glob(pattern, root_dir=config.rootpath, recursive=True)  # noqa: PTH207 (as pytest matches them)
    ]
    return test_paths or [str(working_directory)]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "golden(tag): a golden item, once for each of its tags")
    set_paths = resolve_set_paths(config, config.getoption("golden_set"))
    if set_paths and not config.getoption("help") and not config.getoption("markers"):
        # Not a lazy import at the top: pytest reads every name of a plugin, which would load it.
        from pytest_golden.plugin.activation import activate_plugin

        activate_plugin(config, set_paths)
