"""The registry of extensions: built-ins, entry points and those that hooks return."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any, cast, get_protocol_members

from pytest_golden.core.errors import ErrorCode, InputError, format_error
from pytest_golden.core.logs import logger
from pytest_golden.core.text import format_suggestion


@dataclass(frozen=True, eq=False)
class ExtensionPoint[T]:
    """One type of extension, whose implementations follow the protocol `T`."""

    label: str
    entry_point_group: str
    protocol: Any
    # Import strings by name, so that an implementation is imported on first use.
    builtins: Mapping[str, str]
    # Built-in names that have no implementation in the registry.
    reserved_names: frozenset[str] = frozenset()
    # The protocol's methods that may be async. The others are never awaited.
    async_methods: frozenset[str] = frozenset()


class Registry:
    """Map names to implementations, for each `ExtensionPoint`."""

    def __init__(self) -> None:
        self._sources: dict[ExtensionPoint[Any], dict[str, str]] = {}
        self._instances: dict[tuple[ExtensionPoint[Any], str], Any] = {}

    def register_extension[T](
        self, point: ExtensionPoint[T], name: str, extension: T, source: str
    ) -> None:
        """Add `extension` under `name`. Error messages identify it by `source`."""
        _add_source(point, self._get_sources(point), name, source)
        self._instances[point, name] = _create_instance(point, name, extension)

    def list_names(self, point: ExtensionPoint[Any]) -> list[str]:
        """Return the registered names, built-ins first."""
        return list(self._get_sources(point))

    def get[T](self, point: ExtensionPoint[T], name: str) -> T:
        """Return the extension `name`. Raises InputError if it is unknown or cannot be loaded."""
        if (point, name) not in self._instances:
            self._instances[point, name] = self._load_extension(point, name)
        return cast("T", self._instances[point, name])

    def _load_extension(self, point: ExtensionPoint[Any], name: str) -> object:
        if name in point.builtins:
            return _create_instance(point, name, pkgutil.resolve_name(point.builtins[name]))
        if not (source := self._get_sources(point).get(name)):
            raise InputError(
                f"unknown {point.label} {name!r}; install the package that provides it, or "
                f"check the name: {format_suggestion(name, self.list_names(point))}",
                ErrorCode.NOT_FOUND,
            )
        with report_extension_errors(point, name):
            return _create_instance(point, name, pkgutil.resolve_name(source))

    @cached_property
    def _entry_points(self) -> metadata.EntryPoints:
        return metadata.entry_points()

    def _get_sources(self, point: ExtensionPoint[Any]) -> dict[str, str]:
        if point not in self._sources:
            sources = dict(point.builtins)
            for entry_point in self._entry_points.select(group=point.entry_point_group):
                _add_source(point, sources, entry_point.name, entry_point.value)
            self._sources[point] = sources
        return self._sources[point]


def _add_source(
    point: ExtensionPoint[Any], sources: dict[str, str], name: str, source: str
) -> None:
    if name in point.builtins or name in point.reserved_names:
        message = f"{source}: {name} is a built-in {point.label}; choose another name"
        raise InputError(message, ErrorCode.DUPLICATE)
    if name in sources:
        message = f"{source}: {point.label} {name!r} is also registered by {sources[name]}"
        raise InputError(f"{message}; rename or uninstall one of them", ErrorCode.DUPLICATE)
    sources[name] = source


def _create_instance(point: ExtensionPoint[Any], name: str, extension: object) -> object:
    """Return `extension`, or an instance if it is a class, after checking the protocol."""
    instance = extension() if inspect.isclass(extension) else extension
    members = sorted(get_protocol_members(point.protocol))
    if missing := [member for member in members if not hasattr(instance, member)]:
        raise InputError(
            f"{point.label} {name!r} does not implement {point.protocol.__name__}: "
            f"it lacks {', '.join(missing)}"
        )
    for member in members:
        if member not in point.async_methods and inspect.iscoroutinefunction(
            getattr(instance, member)
        ):
            raise InputError(f"{point.label} {name!r}: {member} cannot be async")
    return instance


def is_entry_point(group: str, name: str) -> bool:
    """Return whether an installed package provides `name` in the entry point group `group`."""
    return name in metadata.entry_points(group=group).names


@contextmanager
def report_extension_errors(point: ExtensionPoint[Any], name: str) -> Iterator[None]:
    """Convert an exception from the extension `name` into an InputError that names it."""
    try:
        yield
    except InputError, KeyboardInterrupt, GeneratorExit:
        raise
    except BaseException as error:  # sys.exit(0) must not end pytest with a passing status
        logger.debug("%s %r raised", point.label, name, exc_info=error)
        message = str(error) if type(error) is ValueError else format_error(error)
        raise InputError(f"{point.label} {name!r}: {message}") from None
