"""Collection of set files, with one parametrized test for each item."""

import os
import re
import types
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

from pytest_golden.models.items import GoldenSet, Item
from pytest_golden.models.results import Result
from pytest_golden.plugin.fixtures import TargetName, get_worker_plugin
from pytest_golden.runner.plan import RunPlan

_MAX_HEADER_SETS = 10
# A name in a -m expression. A match includes any marker arguments, so that it equals no tag.
_MARKER_NAME = re.compile(r"""(?:\b(?:and|or|not)\b(?![\w:.\-/]))|[\w:.\-/]+(\([^)]*\))?""")


class SetFile(pytest.Module):
    """A set file, collected as a module with one test so that fixtures and markers apply."""

    golden_set: GoldenSet


def get_golden_item(node: pytest.Item) -> Item | None:
    """Return the item that `node` is parametrized with, if any."""
    item = node.callspec.params.get("golden_item") if hasattr(node, "callspec") else None
    return item if isinstance(item, Item) else None


def is_generated_test(node: pytest.Item) -> bool:
    """Return whether `node` was generated from a set file, as opposed to a user's test."""
    return isinstance(node.parent, SetFile)


class CollectionPlugin:
    """Collect, parametrize and select the tests for `plans`, which has one plan per target."""

    def __init__(self, config: pytest.Config, plans: Mapping[str, RunPlan]) -> None:
        self._plans = plans
        # The plans differ only in the target.
        self._plan = next(iter(plans.values()))
        self._id_suffix = ""
        self._sets_by_path = {golden_set.path: golden_set for golden_set in self._plan.sets}
        self._set_paths_and_parents = {
            path for set_path in self._sets_by_path for path in (set_path, *set_path.parents)
        }
        self._argument_paths: list[Path] = []
        self._added_paths: list[Path] = []
        self._add_sets_to_arguments(config)

    def _add_sets_to_arguments(self, config: pytest.Config) -> None:
        has_set_option = bool(config.getoption("golden_set"))
        if has_set_option and config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = []
        directory = config.invocation_params.dir
        self._argument_paths = [
            Path(os.path.normpath(directory / argument.partition("::")[0]))
            for argument in config.args
        ]
        has_set_argument = any(path in self._sets_by_path for path in self._argument_paths)
        has_node_id_argument = any("::" in argument for argument in config.args)
        if not has_set_argument and (has_set_option or not has_node_id_argument):
            self._added_paths = list(self._plan.paths)
            config.args = [*config.args, *map(str, self._added_paths)]

    def pytest_report_header(self) -> list[str]:
        labels = [
            f"{golden_set.name} ({len(golden_set.items)})"
            for golden_set in self._plan.sets[:_MAX_HEADER_SETS]
        ]
        if len(self._plan.sets) > _MAX_HEADER_SETS:
            labels.append("...")
        return [f"golden sets: {', '.join(labels)}"]

    def pytest_report_collectionfinish(self, config: pytest.Config) -> list[str]:
        return self._plan.get_warnings() if config.getoption("collectonly") else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Collect all set files, and no other files, from the directories that were added."""
        if not any(map(collection_path.is_relative_to, self._added_paths)):
            return None
        if collection_path in self._set_paths_and_parents:
            return False
        return None if any(map(collection_path.is_relative_to, self._argument_paths)) else True

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SetFile | None:
        if not (golden_set := self._sets_by_path.get(file_path)):
            return None
        # Outside the root directory, pytest would omit the file name from the node id.
        is_under_root = file_path.is_relative_to(parent.config.rootpath)
        node_arguments: dict[str, Any] = {}
        if not is_under_root:
            node_arguments["nodeid"] = golden_set.name + file_path.suffix
        set_file = SetFile.from_parent(parent, path=file_path, **node_arguments)
        set_file.golden_set = golden_set
        set_file.obj = _create_test_module(golden_set)
        return set_file

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "golden_item" not in metafunc.fixturenames:
            return
        parent = metafunc.definition.parent
        items = (
            parent.golden_set.items if isinstance(parent, SetFile) else self._plan.items.values()
        )
        parameters = [pytest.param(item, marks=self._create_markers(item)) for item in items]
        uses_target = "golden_target" in metafunc.fixturenames
        # The id is test_golden[item]-[target], so that -k '[item]' still matches exactly.
        self._id_suffix = "]" if uses_target and len(self._plans) > 1 else ""
        metafunc.parametrize("golden_item", parameters, indirect=True)
        if uses_target:
            self._parametrize_target(metafunc)

    def _parametrize_target(self, metafunc: pytest.Metafunc) -> None:
        if len(self._plans) > 1:
            names = list(map(TargetName, self._plans))
            metafunc.parametrize("golden_target", names, indirect=True)
        elif self._plan.evidence != "live":
            # Override the user's fixture, which would start a target that a replay never calls.
            placeholder = pytest.param(None, id=pytest.HIDDEN_PARAM)
            metafunc.parametrize("golden_target", [placeholder], scope="session")

    def _create_markers(self, item: Item) -> list[pytest.MarkDecorator]:
        # A tag is a marker argument, so that a tag such as `skip` does not act as a marker.
        markers = [pytest.mark.golden(tag=tag) for tag in item.tags] or [pytest.mark.golden]
        skipped_result = self._plan.get_skipped_result(item)
        if skipped_result and len(self._plans) == 1:
            markers.append(pytest.mark.skip(reason=skipped_result.reason))
        return markers

    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """Return the id for `val`. Unlike an `ids` argument, this keeps non-ASCII letters."""
        if isinstance(val, TargetName):
            return f"[{val}"
        return val.label + self._id_suffix if isinstance(val, Item) else None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if is_generated_test(item) and (golden_item := get_golden_item(item)):
            relative_path = os.path.relpath(golden_item.path, item.config.rootpath)
            line_index = golden_item.line - 1
            item.location = (relative_path, line_index, item.name)
            item.reportinfo = lambda: (golden_item.path, line_index, item.name)  # type: ignore[method-assign]

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None]:
        # User tests of items run last, so that the generated tests send the requests.
        items.sort(key=lambda node: bool(get_golden_item(node)) and not is_generated_test(node))
        self._deselect_other_shards(config, items)
        original_expression = config.option.markexpr
        config.option.markexpr = self._expand_tags(original_expression, config)
        try:
            return (yield)
        finally:
            config.option.markexpr = original_expression

    def _deselect_other_shards(self, config: pytest.Config, nodes: list[pytest.Item]) -> None:
        def is_in_shard(node: pytest.Item) -> bool:
            item = get_golden_item(node)
            return not item or item.key in self._plan.shard_items

        if deselected_nodes := [node for node in nodes if not is_in_shard(node)]:
            config.hook.pytest_deselected(items=deselected_nodes)
            nodes[:] = filter(is_in_shard, nodes)

    def _expand_tags(self, expression: str, config: pytest.Config) -> str:
        """Rewrite each tag in the -m `expression` so that it matches the `golden` marker."""
        tags = {tag for item in self._plan.items.values() for tag in item.tags}

        def expand_tag(match: re.Match[str]) -> str:
            name = match[0]
            if name not in tags or name in ("and", "or", "not"):
                return name
            if not name.isidentifier():
                return f'golden(tag="{name}")'
            config.addinivalue_line("markers", f"{name}: a tag of golden items")
            return f'(golden(tag="{name}") or {name})'

        return _MARKER_NAME.sub(expand_tag, expression)


def _create_test_module(golden_set: GoldenSet) -> types.ModuleType:
    def test_golden(request: pytest.FixtureRequest, measured_golden_result: Result) -> None:
        if not measured_golden_result.passed:
            get_worker_plugin(request).fail_test(request.node, measured_golden_result)

    module = types.ModuleType(golden_set.name)
    module.__file__ = str(golden_set.path)
    # Collected regardless of python_functions and collect_imported_tests.
    test_golden.__test__ = True  # type: ignore[attr-defined]
    test_golden.__module__ = module.__name__
    module.test_golden = test_golden  # type: ignore[attr-defined]
    return module
