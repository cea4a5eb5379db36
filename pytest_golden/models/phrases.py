"""The phrase and pattern variants of the set format."""

from typing import Annotated

import regex
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from pytest_golden.core.text import normalize_text
from pytest_golden.models.base import Model, NonBlank, OneOrMany
lazy from pytest_golden.core.patterns import JavaScriptError, search_javascript_regex


def _validate_phrase_text(phrase: str) -> str:
    if not normalize_text(phrase):
        raise ValueError("has a blank phrase; write some text or remove it")
    return phrase


def _validate_regex(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"has a regular expression that does not compile: {error}") from None
    return pattern


def _validate_javascript_regex(pattern: str) -> str:
    try:
        search_javascript_regex(pattern, "")
    except (JavaScriptError, TimeoutError) as error:
        raise ValueError(f"does not compile as JavaScript: {error}") from None
    return pattern


def _get_pattern_tag(value: object) -> str | None:
    if isinstance(value, str):
        return "<text>"
    keys = dict(value) if isinstance(value, dict | Model) else {}
    return next((f"<{key}>" for key in ("literal", "js") if key in keys), None)


def _get_phrase_tag(value: object) -> str | None:
    if isinstance(value, str):
        return "<text>"
    if isinstance(value, dict):
        return next((f"<{key}>" for key in ("any", "word") if key in value), None)
    if isinstance(value, AnyOf):
        return "<any>"
    return "<word>" if isinstance(value, Word) else None


def _reject_nested_list(value: object) -> object:
    if isinstance(value, list):
        raise ValueError(
            "has a list inside a list; write {any: [a, b]} for one of them, "
            "or put each phrase in the outer list for all of them"
        )
    return value


Pattern = Annotated[NonBlank, AfterValidator(_validate_regex)]
PhraseText = Annotated[str, AfterValidator(_validate_phrase_text)]
_PHRASE_DISCRIMINATOR = Discriminator(
    _get_phrase_tag,
    custom_error_type="phrase",
    custom_error_message="has an entry that is not a phrase; write text (in quotes if it holds "
    "a colon), {any: [a, b]} or {word: text}",
)


class Word(Model):
    word: PhraseText


Term = Annotated[
    Annotated[PhraseText, Tag("<text>")] | Annotated[Word, Tag("<word>")], _PHRASE_DISCRIMINATOR
]


class AnyOf(Model):
    any: Annotated[tuple[Term, ...], Field(min_length=1), OneOrMany]


Phrase = Annotated[
    Annotated[PhraseText, Tag("<text>")]
    | Annotated[Word, Tag("<word>")]
    | Annotated[AnyOf, Tag("<any>")],
    _PHRASE_DISCRIMINATOR,
    BeforeValidator(_reject_nested_list),
]


class LiteralText(Model):
    literal: Annotated[str, Field(min_length=1)]


class JsPattern(Model):
    js: Annotated[str, Field(min_length=1), AfterValidator(_validate_javascript_regex)]


AnyPattern = Annotated[
    Annotated[Pattern, Tag("<text>")]
    | Annotated[LiteralText, Tag("<literal>")]
    | Annotated[JsPattern, Tag("<js>")],
    Discriminator(
        _get_pattern_tag,
        custom_error_type="pattern",
        custom_error_message="has an entry that is not a pattern; write a regular expression "
        "in quotes, {literal: text} or {js: pattern}",
    ),
]


def format_phrase(phrase: Phrase) -> str:
    if isinstance(phrase, AnyOf):
        return "any of " + ", ".join(map(format_phrase, phrase.any))
    return f'the word "{phrase.word}"' if isinstance(phrase, Word) else f'"{phrase}"'


def format_pattern(pattern: AnyPattern) -> str:
    if isinstance(pattern, LiteralText):
        return f'"{pattern.literal}"'
    return f"/{pattern.js if isinstance(pattern, JsPattern) else pattern}/"
