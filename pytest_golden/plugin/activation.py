"""Loading of the settings and sets, and registration of the plugins for this process's role."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest

from pytest_golden.checks.evaluation import register_checks
from pytest_golden.config.options import OPTIONS, OptionValues
from pytest_golden.core.errors import InputError
from pytest_golden.core.registry import Registry
from pytest_golden.plugin.collection import CollectionPlugin
from pytest_golden.plugin.compat import serialize_gateway_writes
from pytest_golden.plugin.fixtures import WORKER_PLUGINS, ItemProvider
from pytest_golden.plugin.logs import LogPlugin
from pytest_golden.plugin.redaction import RedactionPlugin
from pytest_golden.plugin.worker import WorkerPlugin
from pytest_golden.runner.plan import RunPlan, build_plans
from pytest_golden.runner.worker import Worker

# xdist workers do not use the history, and are spared its imports.
lazy from pytest_golden.plugin.controller import ControllerPlugin
lazy from pytest_golden.plugin.progress import ProgressPlugin, has_exclusive_terminal

_DRY_RUN_OPTIONS = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
)


def activate_plugin(config: pytest.Config, set_paths: list[Path]) -> None:
    _reject_conflicting_distribution()
    register_plugin = config.pluginmanager.register
    if str(config.getoption("log_level", None)).upper() in ("DEBUG", "10"):
        register_plugin(LogPlugin(config), "golden-log")
    target_names = config.getoption(OPTIONS["target"].flag) or ()
    try:
        registry = create_registry(config)
        plans = build_plans(
            config.rootpath, set_paths, _read_options(config), registry, target_names
        )
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    register_plugin(CollectionPlugin(config, plans), "golden-collection")
    register_plugin(RedactionPlugin(next(iter(plans.values())).redactor), "golden-redaction")
    workers = _create_workers(config, plans)
    plugins = {name: WorkerPlugin(plan, name, workers.get(name)) for name, plan in plans.items()}
    config.stash[WORKER_PLUGINS] = dict[str, ItemProvider](plugins)
    for name, plugin in plugins.items():
        register_plugin(plugin, f"golden-worker-{name}".rstrip("-"))


def create_registry(config: pytest.Config) -> Registry:
    """Return a registry with the checks from `pytest_golden_checks`; the nearest conftest wins."""
    checks: dict[str, object] = {}
    for hook_result in reversed(config.hook.pytest_golden_checks(config=config)):
        checks |= hook_result
    registry = Registry()
    register_checks(registry, checks, "pytest_golden_checks")
    return registry


def _read_options(config: pytest.Config) -> OptionValues:
    return {
        name: values if option.is_repeatable else values[-1]
        for name, option in OPTIONS.items()
        if (values := config.getoption(option.flag))
    }


def _create_workers(config: pytest.Config, plans: Mapping[str, RunPlan]) -> dict[str, Worker]:
    if any(config.getoption(name, False) for name in _DRY_RUN_OPTIONS):
        return {}
    if workerinput := getattr(config, "workerinput", None):
        workers = {}
        for name, plan in plans.items():
            run_id, channel = workerinput["golden_connections"][name]
            serialize_gateway_writes(channel.gateway)
            workers[name] = Worker.from_channel(plan, run_id, channel)
            config.add_cleanup(workers[name].background.close)
        return workers
    controller = ControllerPlugin(config, plans)
    config.pluginmanager.register(controller, "golden-controller")
    if has_exclusive_terminal(config):
        progress = ProgressPlugin(config, controller.recorders.values())
        config.pluginmanager.register(progress, "golden-progress")
    return {name: recorder.create_worker() for name, recorder in controller.recorders.items()}


def _reject_conflicting_distribution() -> None:
    with suppress(metadata.PackageNotFoundError):
        metadata.distribution("pytest-golden")
        raise pytest.UsageError(
            "the unrelated plugin pytest-golden is installed, and has the same import name; "
            "uninstall it and reinstall pytest-golden-set, or give each its own environment"
        )
