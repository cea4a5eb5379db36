"""The fingerprints of loaded items."""

import codecs

import pytest

from tests.unit.datasets.samples import CHECK_PREFIX, MULTI_TURN_ITEM, VALID_ITEM


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + VALID_ITEM.replace("\n", "\r\n").encode(),
        VALID_ITEM.encode("utf-16"),
        f"---\n# note\n{VALID_ITEM}\n\n...\n",
    ],
)
def test_encoding_line_endings_and_document_markers_do_not_change_fingerprint(load_items, content):
    assert load_items(content)[0].fingerprint == load_items(VALID_ITEM)[0].fingerprint


def test_fingerprint_ignores_verified_tags_and_k(load_items):
    original_fingerprint = load_items(VALID_ITEM)[0].fingerprint
    assert (
        load_items(VALID_ITEM + "  verified: true\n  tags: a\n  k: 2\n")[0].fingerprint
        == original_fingerprint
    )


def test_fingerprint_includes_version_vars_and_expectations(load_items):
    original_fingerprint = load_items(VALID_ITEM)[0].fingerprint
    for extra_line in ("  version: 2\n", "  vars: {a: b}\n", "    rubric: Is kind.\n"):
        assert load_items(VALID_ITEM + extra_line)[0].fingerprint != original_fingerprint


@pytest.mark.parametrize(
    ("content", "stored_fingerprint"),
    [
        (VALID_ITEM, "b34c5d2f0ecccf74"),
        (CHECK_PREFIX + "max_words: 9", "e594d6bf76403abf"),
        (
            VALID_ITEM + "    rubric: [a, b]\n    must_not_include: {word: c}\n  vars: {n: 1}",
            "9b8d81f8e2b04caa",
        ),
    ],
)
def test_fingerprint_matches_stored_value(load_items, content, stored_fingerprint):
    assert load_items(content)[0].fingerprint == stored_fingerprint


def test_fingerprint_is_independent_of_unicode_normalization_form(load_items):
    variants = (
        load_items(f"{VALID_ITEM}    rubric: {word}\n")[0] for word in ("caf\xe9", "cafe\u0301")
    )
    assert len({item.fingerprint for item in variants}) == 1


def test_fingerprint_includes_every_check_and_turn(load_items):
    checks = ["refuses: false", "refuses: true", "sources: []", "contract: {min_unique_sources: 0}"]
    checks += [f"json: {{path: answer, equals: {value}}}" for value in ("null", 0, "false", "'0'")]
    contents = [
        VALID_ITEM,
        *(f"{VALID_ITEM}    {check}" for check in checks),
        MULTI_TURN_ITEM,
        MULTI_TURN_ITEM.replace("hi", "ho"),
    ]
    contents += [
        f"{MULTI_TURN_ITEM}      {check}" for check in ("max_words: 1", "max_words: 2", "rubric: x")
    ]
    assert len({load_items(content)[0].fingerprint for content in contents}) == len(contents)
