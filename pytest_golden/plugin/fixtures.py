"""The public fixtures. Without a golden set, they skip the test that requests them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn, Protocol

import pytest

# Not lazy imports: pytest reads each fixture's signature, which would load them.
if TYPE_CHECKING:
    from pytest_golden.models.answers import Answer
    from pytest_golden.models.items import Item
    from pytest_golden.models.results import Result
    from pytest_golden.runner.plan import RunPlan


class ItemProvider(Protocol):
    """The interface of the worker plugin that the fixtures use."""

    plan: RunPlan

    def get_result(
        self, node: pytest.Item, item: Item, target: object, judge: object
    ) -> Result: ...

    def fail_test(self, node: pytest.Item, result: Result) -> NoReturn: ...


class TargetName(str):
    """A `golden_target` parameter that this plugin generated, as opposed to a user's."""

    __slots__ = ()


# Keyed by target name, which is empty if the run has a single target.
WORKER_PLUGINS = pytest.StashKey["dict[str, ItemProvider]"]()


def get_target_name(node: object) -> str:
    """Return the name of the target of `node`, which is empty if there is a single target."""
    name = node.callspec.params.get("golden_target") if hasattr(node, "callspec") else None
    return name if isinstance(name, TargetName) else ""


def get_worker_plugin(request: pytest.FixtureRequest, target_name: object = "") -> ItemProvider:
    """Return the plugin for `target_name` or `request`. Skip the test if there is no golden set."""
    plugins = request.config.stash.get(WORKER_PLUGINS, {})
    if not plugins:
        pytest.skip("needs a golden set; give --golden-set=PATH")
    plugin = plugins.get(str(target_name or get_target_name(request.node)))
    return plugin or next(iter(plugins.values()))


@pytest.fixture(scope="session")
def golden_target(request: pytest.FixtureRequest) -> object:
    """Return the configured target, or None. An override returns a URL, settings or a function."""
    target = get_worker_plugin(request, getattr(request, "param", "")).plan.settings.target
    return target if target.is_configured else None


@pytest.fixture(scope="session")
def golden_judge(request: pytest.FixtureRequest) -> object:
    """Return the configured judge, or None. An override returns a URL, settings or a function."""
    settings = get_worker_plugin(request).plan.settings
    if settings.is_judge_disabled or not settings.judge.is_configured:
        return None
    return settings.judge


@pytest.fixture
def golden_item(request: pytest.FixtureRequest) -> Item:
    """Return the current item. A test that requests this is parametrized over all items."""
    get_worker_plugin(request)  # skips the test if there is no golden set
    item: Item = request.param
    return item


@pytest.fixture
def golden_result(
    request: pytest.FixtureRequest, golden_item: Item, golden_target: object, golden_judge: object
) -> Result:
    """Return the item's attempts, checks and status. All tests of an item share one result."""
    return get_worker_plugin(request).get_result(
        request.node, golden_item, golden_target, golden_judge
    )


@pytest.fixture
def golden_answer(request: pytest.FixtureRequest, golden_result: Result) -> Answer:
    """Return the item's first failing answer, or else its first answer."""
    return golden_result.answer or get_worker_plugin(request).fail_test(request.node, golden_result)


@pytest.fixture
def measured_golden_result(request: pytest.FixtureRequest, golden_result: Result) -> Result:
    """Return `golden_result`, or report a test error if the item could not be measured."""
    if golden_result.status == "error":
        get_worker_plugin(request).fail_test(request.node, golden_result)
    return golden_result
