"""The models for golden sets, their items and conversation turns."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import regex
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from pytest_golden.core.hashing import compute_digest
from pytest_golden.core.text import sanitize_unicode
from pytest_golden.models.base import Model, NonBlank, OneOrMany, Surface, Text, validate_not_blank
from pytest_golden.models.expectations import JUDGE_ONLY_KEYS, JUDGED_KEYS, Expected
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.state_checks import StateCheck

# The descriptive keys of an item, which other tools store as metadata.
METADATA_KEYS = ("id", "domain", "tags", "surface", "verified", "version")
MAX_ATTEMPTS = 10
# Attribute names by their key in the hash input. Nested keys are those of the set format.
_COMMON_FINGERPRINT_FIELDS = {
    "vars": "vars",
    "surface": "surface",
    "version": "version",
    "setup": "setup",
}
_QUESTION_FINGERPRINT_FIELDS = _COMMON_FINGERPRINT_FIELDS | {
    "question": "question",
    "expected": "expected",
    "custom": "custom",
}
_CONVERSATION_FINGERPRINT_FIELDS = _COMMON_FINGERPRINT_FIELDS | {
    "turns": "turns",
    "turn_custom": "turn_custom",
}
ONLY_NEGATIVE_WARNING = "only negative checks, which an off-topic answer passes too"


def _create_name_validator(punctuation: str) -> AfterValidator:
    """Return a validator for names that consist of letters, digits and `punctuation`."""
    pattern = regex.compile(rf"[\p{{L}}\p{{M}}\p{{N}}{regex.escape(punctuation)}]{{1,200}}")

    def validate_name(name: str) -> str:
        if not pattern.fullmatch(name):
            allowed_punctuation = " ".join(punctuation)
            raise ValueError(
                f"is {name!r}; use up to 200 letters, digits and {allowed_punctuation}"
            )
        return name

    return AfterValidator(validate_name)


Name = Annotated[str, _create_name_validator("_-.")]
AttemptCount = Annotated[int, Field(ge=1, le=MAX_ATTEMPTS)]


class Turn(Model):
    question: Annotated[NonBlank, BeforeValidator(sanitize_unicode)]
    expected: Expected = Field(default_factory=Expected)


class ItemSpec(Model):
    """An item as it is defined in a set file."""

    id: Name
    turns: Annotated[tuple[Turn, ...], Field(min_length=1), OneOrMany] = ()
    # For a conversation, the questions of all turns, joined for display.
    question: Text = Field(default="", validate_default=True)
    vars: dict[str, JsonValue] = Field(default_factory=dict)
    surface: Surface = "public"
    domain: Text = ""
    verified: bool = False
    tags: Annotated[tuple[Annotated[str, _create_name_validator("_-.:/")], ...], OneOrMany] = ()
    version: str = ""
    k: AttemptCount = 1
    min_passes: AttemptCount | None = None
    known_failing: Annotated[NonBlank, BeforeValidator(sanitize_unicode)] = ""
    expected: Expected = Field(default_factory=Expected)
    # Shell scripts. An empty string overrides the set's default.
    setup: str = ""
    teardown: str = ""
    solution: str = ""

    @field_validator("question")
    @classmethod
    def _validate_question(cls, question: str, info: ValidationInfo) -> str:
        if "turns" not in info.data:
            return question  # `turns` failed validation, which is reported separately
        if turns := info.data["turns"]:
            if question:
                raise ValueError("cannot be combined with turns; make it one of the turns")
            return "\n".join(
                f"turn {number}: {turn.question}" for number, turn in enumerate(turns, 1)
            )
        if not question:
            raise ValueError("is missing; add it, or turns for a conversation")
        return validate_not_blank(question)


class Item(ItemSpec):
    """A loaded item, with its set name and source location."""

    set_name: str
    path: Path
    line: int
    # The arguments of custom checks, by their key under `expected`.
    custom: dict[str, JsonValue] = Field(default_factory=dict)
    # The arguments of each turn's custom checks, by turn index.
    turn_custom: dict[int, dict[str, JsonValue]] = Field(default_factory=dict)
    # In an element of `turn_items`, the questions of the preceding turns.
    earlier_questions: tuple[str, ...] = ()
    # True when another set in the run uses the same id.
    has_duplicate_id: bool = False

    @model_validator(mode="after")
    def _validate_scorable(self) -> Self:
        if self.turns and (self.expected.check_keys or self.custom):
            raise ValueError("has expected beside turns; move it into the turn that it is for")
        if not self._check_keys:
            raise ValueError(
                "has no check; add must_include, must_match, rubric or reference under expected"
            )
        if self.required_pass_count > self.k:
            raise ValueError(f"has min_passes {self.min_passes}, but k is only {self.k}")
        return self

    @property
    def key(self) -> ItemKey:
        return ItemKey.from_parts(self.set_name, self.id)

    @property
    def label(self) -> str:
        """Return the display name: the id, or the key if the id is ambiguous."""
        return self.key if self.has_duplicate_id else self.id

    @property
    def required(self) -> bool:
        return "required" in self.tags

    @property
    def required_pass_count(self) -> int:
        return self.min_passes or self.k

    @property
    def turn_items(self) -> tuple[Self, ...]:
        """Return one single-question item for each turn, or this item if it has no turns."""
        if not self.turns:
            return (self,)
        questions = tuple(turn.question for turn in self.turns)
        return tuple(
            self.model_copy(
                update={
                    "question": turn.question,
                    "expected": turn.expected,
                    "custom": self.turn_custom.get(index, {}),
                    "earlier_questions": questions[:index],
                    "turns": (),
                    "turn_custom": {},
                }
            )
            for index, turn in enumerate(self.turns)
        )

    @property
    def expectations(self) -> list[Expected]:
        """Return the `expected` value of each turn, or of this item if it has no turns."""
        return [turn.expected for turn in self.turns] or [self.expected]

    @property
    def state_checks(self) -> list[StateCheck]:
        return [check for expected in self.expectations for check in expected.state]

    @property
    def has_scripts(self) -> bool:
        """Return whether an attempt runs commands, which may access external state."""
        has_command_check = any(check.cmd_exit0 for check in self.state_checks)
        return bool(self.setup or self.teardown or has_command_check)

    @property
    def _check_keys(self) -> frozenset[str]:
        turn_keys = [turn.expected.check_keys for turn in self.turns]
        return self.expected.check_keys.union(self.custom, *turn_keys, *self.turn_custom.values())

    @property
    def needs_judge(self) -> bool:
        return bool(self._check_keys & JUDGE_ONLY_KEYS)

    @property
    def is_judge_only(self) -> bool:
        return self._check_keys <= JUDGE_ONLY_KEYS

    @property
    def is_judged(self) -> bool:
        return bool(self._check_keys & JUDGED_KEYS)

    @property
    def has_only_negative_checks(self) -> bool:
        has_positive_check = any(expected.has_positive_check for expected in self.expectations)
        return not (has_positive_check or self.custom or self.turn_custom)

    @property
    def canary_priority(self) -> int:
        """Return a rank of how reliably an answer that the judge must fail can be generated."""
        return max(expected.canary_priority for expected in self.expectations)

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the question and the checks. It is stored, so its input is fixed."""
        attributes = (
            _CONVERSATION_FINGERPRINT_FIELDS if self.turns else _QUESTION_FINGERPRINT_FIELDS
        )
        # Omitting defaults keeps stored fingerprints valid when the set format gains a key.
        values = self.model_dump(include=set(attributes.values()), exclude_defaults=True)
        return compute_digest(
            {key: values[name] for key, name in attributes.items() if name in values}
        )[:16]

    def copy_with_attempt_count(self, k: int) -> Self:
        """Return a copy with `k` attempts, and `min_passes` scaled in proportion and rounded up."""
        min_passes = self.min_passes and -(-self.min_passes * k // self.k)
        return self.model_copy(update={"k": k, "min_passes": min_passes})


class GoldenSet(Model):
    name: str
    path: Path
    hash: str
    items: tuple[Item, ...]
