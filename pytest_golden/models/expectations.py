"""The models for the keys under an item's `expected`."""

import re
import warnings
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from pytest_golden.core.queries import parse_jmespath
from pytest_golden.core.urls import SourceUrl
from pytest_golden.models.base import Model, NonBlank, NotNull, OneOrMany
from pytest_golden.models.phrases import AnyPattern, Pattern, Phrase, PhraseText
from pytest_golden.models.state_checks import StateCheck
lazy from pytest_golden.core.json_schema import validate_schema

JUDGE_ONLY_KEYS = frozenset({"rubric", "reference", "refuses", "grounded"})
JUDGED_KEYS = JUDGE_ONLY_KEYS | {"must_include", "answer_points", "forbidden_claims"}
_POSITIVE_CHECK_KEYS = JUDGE_ONLY_KEYS | {
    "must_include",
    "must_match",
    "answer_points",
    "sources",
    "json",
    "state",
}
JSON_PATH_ROOTS = [
    "answer",
    "sources",
    "passages",
    "steps",
    "tool_calls",
    "cached",
    "usage",
    "first_text_ms",
    "latency_ms",
    "conversation_id",
    "diff",
    "stderr",
    "workdir",
]
# The first identifier in a path, after any enclosing function calls.
_ROOT_IDENTIFIER = re.compile(r"(?:\s*\w+\s*\()*\s*([A-Za-z_]\w*+)(?!\s*\()")
JSON_PATH_ROOTS_HINT = f"start with one of: {', '.join(JSON_PATH_ROOTS)}"


def _validate_json_path(path: str) -> str:
    parse_jmespath(path)
    if (match := _ROOT_IDENTIFIER.match(path)) and match[1] not in JSON_PATH_ROOTS:
        raise ValueError(f"starts with {match[1]!r}; {JSON_PATH_ROOTS_HINT}")
    return path


def _validate_source(source: str) -> str:
    if not SourceUrl.from_string(source).segments:
        raise ValueError(f"has {source!r}, which names no source; write a path or a URL")
    return source


def _validate_json_schema(schema: dict[str, JsonValue]) -> dict[str, JsonValue]:
    validate_schema(schema)
    return schema


_Sources = Annotated[tuple[Annotated[str, AfterValidator(_validate_source)], ...] | None, OneOrMany]
_Milliseconds = Annotated[float | None, Field(gt=0), NotNull]
_Schema = Annotated[
    dict[str, JsonValue], Field(min_length=1), AfterValidator(_validate_json_schema)
]


class _CheckGroup(Model):
    """A mapping of related checks. An instance is falsy if it asserts nothing."""

    @model_validator(mode="after")
    def _validate_not_empty(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"is empty; give one of: {', '.join(type(self).model_fields)}")
        return self


class Tools(_CheckGroup):
    called: Annotated[tuple[NonBlank, ...], OneOrMany] = ()
    not_called: Annotated[tuple[NonBlank, ...], OneOrMany] = ()

    def __bool__(self) -> bool:
        return bool(self.called or self.not_called)


class Contract(_CheckGroup):
    required_sources: _Sources = None
    forbidden_sources: _Sources = None
    min_unique_sources: Annotated[int | None, Field(ge=0), NotNull] = None
    max_latency_ms: _Milliseconds = None
    max_first_token_ms: _Milliseconds = None
    uncached: bool = False

    @property
    def has_source_constraints(self) -> bool:
        constraints = (self.required_sources, self.forbidden_sources, self.min_unique_sources)
        return any(constraint is not None for constraint in constraints)

    def __bool__(self) -> bool:
        latency_limit = self.max_latency_ms or self.max_first_token_ms
        return bool(self.has_source_constraints or latency_limit or self.uncached)


with warnings.catch_warnings():
    # The keys `json` and `schema` shadow two deprecated pydantic methods.
    warnings.filterwarnings("ignore", "Field name .* shadows an attribute")

    class JsonCheck(Model):
        path: Annotated[NonBlank, AfterValidator(_validate_json_path)]
        # None means JSON null, unless `matches` or `schema` is set.
        equals: JsonValue = None
        matches: Annotated[Pattern | None, NotNull] = None
        schema: Annotated[_Schema | None, NotNull] = None  # type: ignore[assignment]

        @model_validator(mode="after")
        def _validate_single_assertion(self) -> Self:
            if len(self.model_fields_set - {"path"}) != 1:
                raise ValueError("needs exactly one of equals, matches and schema beside each path")
            return self

    class Expected(Model):
        must_include: Annotated[tuple[Phrase, ...], OneOrMany] = ()
        must_not_include: Annotated[tuple[Phrase, ...], OneOrMany] = ()
        must_match: Annotated[tuple[AnyPattern, ...], OneOrMany] = ()
        must_not_match: Annotated[tuple[AnyPattern, ...], OneOrMany] = ()
        rubric: Annotated[tuple[NonBlank, ...], OneOrMany] = ()
        reference: NonBlank = ""
        refuses: Annotated[bool | None, NotNull] = None
        grounded: bool = False
        answer_points: Annotated[tuple[PhraseText, ...], OneOrMany] = ()
        forbidden_claims: Annotated[tuple[PhraseText, ...], OneOrMany] = ()
        sources: _Sources = None
        contract: Annotated[Contract | None, NotNull] = None
        tools: Annotated[Tools | None, NotNull] = None
        json: Annotated[tuple[JsonCheck, ...], OneOrMany] = ()  # type: ignore[assignment]
        state: Annotated[tuple[StateCheck, ...], OneOrMany] = ()

        @property
        def check_keys(self) -> frozenset[str]:
            """Return the keys that define a check, including `refuses: false` and `sources: []`."""
            return frozenset(
                name
                for name in self.model_fields_set
                if getattr(self, name) or name in ("refuses", "sources")
            )

        @property
        def has_positive_check(self) -> bool:
            """Return whether any check requires content. Otherwise an off-topic answer passes."""
            contract, tools = self.contract, self.tools
            return bool(
                any(getattr(self, name) for name in _POSITIVE_CHECK_KEYS)
                or (tools and tools.called)
                or (contract and (contract.required_sources or contract.min_unique_sources))
            )

        @property
        def canary_priority(self) -> int:
            """Return how reliably a failing canary answer can be generated, from 0 to 3."""
            if self.reference or self.must_include or self.refuses is not None:
                return 3
            # These may describe style instead of facts, and a rubric often does.
            if self.answer_points or self.forbidden_claims or self.grounded:
                return 2
            return 1 if self.rubric else 0
