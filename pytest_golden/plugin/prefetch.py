"""Grouping of tests for prefetching, which runs items before their tests start."""

import inspect
import site
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import pytest

from pytest_golden.core.text import format_truncated_list
from pytest_golden.models.keys import ItemKey
from pytest_golden.plugin.collection import get_golden_item, is_generated_test
from pytest_golden.plugin.compat import get_fixture_definitions

# A test with one of these markers may not run, so its item is not prefetched.
_SKIP_MARKERS = ("skip", "skipif", "xfail")


class PrefetchGroups:
    """Group `nodes` by their user fixtures. A test may prefetch the items of its group."""

    def __init__(self, nodes: Sequence[pytest.Item], mode: str) -> None:
        self._mode = mode
        self._group_by_node: dict[pytest.Item, str] = {}
        self._keys_by_group: dict[str, list[ItemKey]] = defaultdict(list)
        self._blocking_fixtures: set[str] = set()
        # The test that runs each item: the generated test if it is selected, or else a user's.
        self.primary_nodes: dict[ItemKey, pytest.Item] = {}
        for node in sorted(nodes, key=is_generated_test, reverse=True):
            item = get_golden_item(node)
            if item and "golden_result" in get_fixture_definitions(node):
                self._add_node(node, item.key)

    def _add_node(self, node: pytest.Item, key: ItemKey) -> None:
        if key in self.primary_nodes:
            return
        self.primary_nodes[key] = node
        if group := self._compute_group(node):
            self._group_by_node[node] = group
            if not any(map(node.get_closest_marker, _SKIP_MARKERS)):
                self._keys_by_group[group].append(key)

    def _compute_group(self, node: pytest.Item) -> str:
        if self._mode == "never":
            return ""
        fixtures = {
            name: definition
            for name, definition in get_fixture_definitions(node).items()
            if _is_user_fixture(definition)
        }
        function_scoped_names = [
            name for name, definition in fixtures.items() if definition.scope == "function"
        ]
        if function_scoped_names and self._mode == "auto":
            self._blocking_fixtures.update(function_scoped_names)
            return ""
        fixture_ids = [f"{fixtures[name].baseid}:{name}" for name in sorted(fixtures)]
        is_file_scoped = any(
            definition.scope not in ("session", "function") for definition in fixtures.values()
        )
        return " ".join(["fixtures", *fixture_ids, str(node.path) if is_file_scoped else ""])

    def get_group(self, node: pytest.Item | None) -> str:
        """Return the group of `node`, which is empty if the test does not prefetch."""
        return self._group_by_node.get(node, "") if node else ""

    def get_keys(self, group: str) -> Sequence[ItemKey]:
        return self._keys_by_group.get(group, ())

    def get_notes(self) -> list[str]:
        if not self._blocking_fixtures:
            return []
        fixture_names = format_truncated_list(sorted(self._blocking_fixtures))
        note = (
            "Items ran one at a time, which is slower, because the function-scoped fixture "
            f"{fixture_names} applies to them. If the target does not depend on it, "
            "pass --golden-ahead=always."
        )
        return [note]


def is_builtin_fixture(definition: Any) -> bool:
    return str(getattr(definition.func, "__module__", "")).startswith("pytest_golden.")


@cache
def _is_user_fixture(definition: Any) -> bool:
    """Return whether `definition` is from the user's project.

    Installed plugins add fixtures to every test, but those do not affect the target.
    """
    module = inspect.getmodule(inspect.unwrap(definition.func))
    site_directories = (*site.getsitepackages(), site.getusersitepackages())
    is_installed = str(getattr(module, "__file__", "")).startswith(site_directories)
    return not is_installed and not is_builtin_fixture(definition)
