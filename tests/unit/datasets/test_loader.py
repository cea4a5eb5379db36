"""Loading and validation of golden set files."""

import pytest

from pytest_golden.core.errors import ErrorCode, InputError
from tests.unit.assertions import assert_diagnostic, expect_diagnostic, expect_error
from tests.unit.datasets.samples import CHECK_PREFIX, MULTI_TURN_ITEM, VALID_ITEM

JSON_CHECK_PREFIX = CHECK_PREFIX + "json:\n    - path: answer\n      "


def test_ids_and_phrases_are_not_coerced_to_yaml_types(load_items):
    (item,) = load_items(
        "- {id: 007, question: 42, expected: {must_include: [no, 12:30, 1.10, null]}}"
    )
    assert (item.id, item.question) == ("007", "42")
    assert item.expected.must_include == ("no", "12:30", "1.10", "null")


def test_defaults_merge_per_key_with_item_precedence(load_items):
    (item,) = load_items(
        "name: store\ndefaults: {k: 3, vars: {a: 1, b: 2}, expected: {must_not_include: sorry}}\n"
        "items:\n- {id: a, question: q, vars: {b: x}, expected: {must_include: y}}"
    )
    assert (item.key, item.k, item.vars) == ("store/a", 3, {"a": 1, "b": "x"})
    assert item.expected.check_keys == {"must_include", "must_not_include"}


@pytest.mark.parametrize(
    ("content", "line", "code", "terms"),
    [
        (
            VALID_ITEM.replace("include", "inlcude"),
            4,
            ErrorCode.UNKNOWN_KEY,
            ["'must_inlcude'", "'must_include'"],
        ),
        (VALID_ITEM.replace("    must_include: x\n", ""), 3, ErrorCode.MISSING_VALUE, ["expected"]),
        (VALID_ITEM + "  question: again\n", 5, ErrorCode.DUPLICATE, ["'question'", "line 2"]),
        (VALID_ITEM + VALID_ITEM, 5, ErrorCode.DUPLICATE, ["id", "'a'", "line 1"]),
        (
            VALID_ITEM + "  surface: private\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["surface", "'private'", "'public'", "'internal'"],
        ),
        (VALID_ITEM + "  k: 11\n", 5, ErrorCode.INVALID_VALUE, ["k", "at most 10"]),
        (
            VALID_ITEM + "  min_passes: 2\n",
            1,
            ErrorCode.INVALID_VALUE,
            ["min_passes", "2", "k", "1"],
        ),
        (VALID_ITEM + "  rubric: x\n", 5, ErrorCode.UNKNOWN_KEY, ["'rubric'", "under expected"]),
        (
            VALID_ITEM + "    must_match: '('\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.must_match", "compile"],
        ),
        (
            VALID_ITEM.replace(": x", ": ['', y]"),
            4,
            ErrorCode.INVALID_VALUE,
            ["expected.must_include", "blank"],
        ),
        (
            VALID_ITEM.replace(": x", ": [[a, b]]"),
            4,
            ErrorCode.INVALID_VALUE,
            ["expected.must_include", "{any: [a, b]}"],
        ),
        (
            VALID_ITEM.replace(": x", ": []"),
            1,
            ErrorCode.INVALID_VALUE,
            ["check", "must_include", "expected"],
        ),
        (
            VALID_ITEM.replace("Berapa harganya, é?", "' '"),
            2,
            ErrorCode.INVALID_VALUE,
            ["question", "blank"],
        ),
        (VALID_ITEM.replace("id: a", "id: a b"), 1, ErrorCode.INVALID_VALUE, ["id", "'a b'"]),
        (
            VALID_ITEM.replace("  question", "\tquestion"),
            2,
            ErrorCode.SYNTAX_ERROR,
            ["spaces", "tabs"],
        ),
        (f"```yaml\n{VALID_ITEM}```\n", 1, ErrorCode.SYNTAX_ERROR, ["```"]),
        (VALID_ITEM.replace("id: a", "id:\u00a0a"), 2, ErrorCode.SYNTAX_ERROR, ["no-break space"]),
        (f"name:\nitems:\n{VALID_ITEM}", 1, ErrorCode.MISSING_VALUE, ["name"]),
        (f'name: "a\\nb"\nitems:\n{VALID_ITEM}', 1, ErrorCode.INVALID_VALUE, ["name", "line"]),
        (VALID_ITEM.encode("cp1252"), 2, ErrorCode.UNSUPPORTED_FORMAT, ["UTF-8"]),
        (VALID_ITEM + "    refuses:\n", 5, ErrorCode.MISSING_VALUE, ["expected.refuses"]),
        (VALID_ITEM + "    sources:\n", 5, ErrorCode.MISSING_VALUE, ["expected.sources"]),
        (
            VALID_ITEM + "    sources: [a, /]\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.sources", "'/'"],
        ),
        (
            VALID_ITEM + "    contract: {}\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.contract", "empty", "required_sources"],
        ),
        (
            VALID_ITEM + "    contract:\n      uncahced: true\n",
            6,
            ErrorCode.UNKNOWN_KEY,
            ["'uncahced'", "'uncached'"],
        ),
        (
            VALID_ITEM + "    contract: {max_latency_ms: 0}\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.contract.max_latency_ms", "more than 0"],
        ),
        (
            VALID_ITEM + "    contract: {max_latency_ms: }\n",
            5,
            ErrorCode.MISSING_VALUE,
            ["expected.contract.max_latency_ms"],
        ),
        (VALID_ITEM + "    called: x\n", 5, ErrorCode.UNKNOWN_KEY, ["'called'", "under tools"]),
        (
            VALID_ITEM + "    tools: [x]\n",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.tools", "mapping"],
        ),
        (
            CHECK_PREFIX + "tools: {called: []}",
            1,
            ErrorCode.INVALID_VALUE,
            ["check", "must_include", "expected"],
        ),
        (
            CHECK_PREFIX + "contract: {uncached: false}",
            1,
            ErrorCode.INVALID_VALUE,
            ["check", "must_include", "expected"],
        ),
        (
            CHECK_PREFIX + "grounded: false",
            1,
            ErrorCode.INVALID_VALUE,
            ["check", "must_include", "expected"],
        ),
        (
            CHECK_PREFIX + "json: {path: answer}",
            4,
            ErrorCode.INVALID_VALUE,
            ["expected.json", "equals", "matches", "schema"],
        ),
        (
            JSON_CHECK_PREFIX + "equals: 1\n      matches: x",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.json", "equals", "matches", "schema"],
        ),
        (JSON_CHECK_PREFIX + "equals:", 6, ErrorCode.MISSING_VALUE, ["equals", "null"]),
        (JSON_CHECK_PREFIX + "equal: 1", 6, ErrorCode.UNKNOWN_KEY, ["'equal'", "'equals'"]),
        (
            JSON_CHECK_PREFIX.replace("answer", "'answer['") + "equals: 1",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.json.path", "'answer['", "JMESPath"],
        ),
        (
            JSON_CHECK_PREFIX.replace("answer", "status") + "equals: 1",
            5,
            ErrorCode.INVALID_VALUE,
            ["expected.json.path", "'status'", "answer", "sources"],
        ),
        (JSON_CHECK_PREFIX + "schema: {}", 6, ErrorCode.MISSING_VALUE, ["expected.json.schema"]),
        (
            JSON_CHECK_PREFIX + "schema: {type: thing}",
            6,
            ErrorCode.INVALID_VALUE,
            ["expected.json.schema", "$.type", "'thing'"],
        ),
        (
            JSON_CHECK_PREFIX + "schema: {items: {requierd: [a]}}",
            6,
            ErrorCode.INVALID_VALUE,
            ["expected.json.schema", "'requierd'", "'required'"],
        ),
        (
            JSON_CHECK_PREFIX + "schema: {format: postcode}",
            6,
            ErrorCode.INVALID_VALUE,
            ["expected.json.schema", "format", "'postcode'", "pattern"],
        ),
        (
            JSON_CHECK_PREFIX + "schema: {not: {$ref: other.json}}",
            6,
            ErrorCode.INVALID_VALUE,
            ["expected.json.schema", "other.json", "$defs"],
        ),
        (MULTI_TURN_ITEM + "  question: q\n", 7, ErrorCode.INVALID_VALUE, ["question", "turns"]),
        (
            MULTI_TURN_ITEM + "  expected: {rubric: x}\n",
            1,
            ErrorCode.INVALID_VALUE,
            ["expected", "turns", "move"],
        ),
        (
            MULTI_TURN_ITEM.replace("question: hi", "qestion: hi"),
            3,
            ErrorCode.UNKNOWN_KEY,
            ["'qestion'", "'question'"],
        ),
        (
            MULTI_TURN_ITEM.replace("question: hi", "hi"),
            3,
            ErrorCode.INVALID_VALUE,
            ["turns", "mapping"],
        ),
        (
            MULTI_TURN_ITEM + "    rubric: x\n",
            7,
            ErrorCode.UNKNOWN_KEY,
            ["'rubric'", "under expected"],
        ),
        (
            MULTI_TURN_ITEM.replace(": x", ": []"),
            1,
            ErrorCode.INVALID_VALUE,
            ["check", "must_include", "expected"],
        ),
        (
            f"defaults:\n  turns: [question: q]\nitems:\n{MULTI_TURN_ITEM}",
            2,
            ErrorCode.INVALID_VALUE,
            ["turns", "default"],
        ),
        ("", 1, ErrorCode.MISSING_VALUE, ["items"]),
        ("[" * 60, 1, ErrorCode.LIMIT_EXCEEDED, ["nested", "50"]),
    ],
)
def test_invalid_set_error_names_file_line_and_remedy(load_items, content, line, code, terms):
    with expect_diagnostic(f"shop.yaml:{line}", code, *terms):
        load_items(content)


@pytest.mark.parametrize(
    ("content", "line", "code", "terms"),
    [
        (
            MULTI_TURN_ITEM.replace("include", "inlcude"),
            6,
            ErrorCode.UNKNOWN_KEY,
            ["'must_inlcude'", "'must_include'"],
        ),
        ("- {id: a, turns: []}", 1, ErrorCode.MISSING_VALUE, ["turns", "empty"]),
        (
            f"defaults:\n  expected: {{rubirc: x}}\nitems:\n{MULTI_TURN_ITEM}",
            2,
            ErrorCode.UNKNOWN_KEY,
            ["'rubirc'", "'rubric'"],
        ),
    ],
    ids=["misspelled-check", "no-turns", "misspelled-default"],
)
def test_multi_turn_error_has_single_diagnostic(load_items, content, line, code, terms):
    with expect_diagnostic(f"shop.yaml:{line}", code, *terms) as exc_info:
        load_items(content)
    assert len(exc_info.value.diagnostics) == 1


def test_invalid_field_does_not_suppress_missing_question(load_items):
    with expect_diagnostic("shop.yaml:1", ErrorCode.INVALID_VALUE, "k", "at least 1") as exc_info:
        load_items("- {id: a, k: 0, expected: {rubric: x}}")
    assert_diagnostic(exc_info.value, "shop.yaml:1", ErrorCode.INVALID_VALUE, "question", "missing")


def test_exponential_alias_expansion_is_rejected(load_items):
    levels = [
        f"l{depth + 1}: &l{depth + 1} [{', '.join([f'*l{depth}'] * 9)}]" for depth in range(12)
    ]
    with expect_error(InputError, ErrorCode.LIMIT_EXCEEDED, "shop.yaml", "aliases"):
        load_items("\n".join(["l0: &l0 x", *levels]))


def test_errors_of_all_files_are_reported_together(load_items):
    with pytest.raises(InputError) as exc_info:
        load_items(VALID_ITEM + "  k: 0\n  tgas: x\n", **{"other.yml": VALID_ITEM + VALID_ITEM})
    locations = [line.partition(": ")[0] for line in str(exc_info.value).splitlines()]
    assert locations == ["other.yml:5", "shop.yaml:5", "shop.yaml:6"]
    codes = [diagnostic.code for diagnostic in exc_info.value.diagnostics]
    assert codes == [ErrorCode.DUPLICATE, ErrorCode.INVALID_VALUE, ErrorCode.UNKNOWN_KEY]


def test_set_name_accepts_zero_width_joiner(load_items):
    assert (
        load_items(f"name: 👩\u200d💻 help\nitems:\n{VALID_ITEM}")[0].set_name == "👩\u200d💻 help"
    )


def test_directory_discovery_ignores_non_set_files(load_items):
    extra_files = (
        "golden.config.yaml",
        "a.answers.yaml",
        "a.baseline.json",
        ".hidden.yaml",
        "a.md",
    )
    assert len(load_items(VALID_ITEM, **dict.fromkeys(extra_files, "junk: ["))) == 1


def test_default_checks_apply_to_every_turn(load_items):
    defaults = "defaults: {k: 2, expected: {must_include: y, max_words: 9}}\nitems:\n"
    (item,) = load_items(f"{defaults}{MULTI_TURN_ITEM}      max_words: 3")
    turns = [(turn.question, turn.expected.must_include, turn.custom) for turn in item.turn_items]
    assert turns == [("hi", ("y",), {"max_words": 9}), ("more", ("x",), {"max_words": 3})]
    assert (item.k, item.question) == (2, "turn 1: hi\nturn 2: more")


def test_item_json_check_replaces_default_json_check(load_items):
    defaults = "defaults: {expected: {json: {path: cached, equals: false}}}\nitems:\n"
    (item,) = load_items(defaults + CHECK_PREFIX + "json: {path: answer, matches: 007}")
    assert [(check.path, check.matches) for check in item.expected.json] == [("answer", "007")]


@pytest.mark.parametrize(
    ("check", "expected_flags"),
    [
        ("refuses: false", "needs_judge only_judged seen_by_judge only_negative"),
        ("grounded: true", "needs_judge only_judged seen_by_judge"),
        ("answer_points: a", "seen_by_judge"),
        ("forbidden_claims: a", "seen_by_judge only_negative"),
        ("sources: []", "only_negative"),
        ("sources: a", ""),
        ("tools: {not_called: a}", "only_negative"),
        ("tools: {called: a}", ""),
        ("contract: {forbidden_sources: a, max_latency_ms: 5}", "only_negative"),
        ("contract: {required_sources: a}", ""),
        ("max_words: 3", ""),
    ],
)
def test_check_type_determines_item_flags(load_items, check, expected_flags):
    for content in (CHECK_PREFIX + check, MULTI_TURN_ITEM.replace("must_include: x", check)):
        (item,) = load_items(content)
        flags = {
            "needs_judge": item.needs_judge,
            "only_judged": item.is_judge_only,
            "seen_by_judge": item.is_judged,
            "only_negative": item.has_only_negative_checks,
        }
        assert [name for name, is_set in flags.items() if is_set] == expected_flags.split()
