"""Loading sets from JSON, JSON Lines, CSV, TSV and xlsx files."""

import pytest

from pytest_golden.core.errors import ErrorCode
from tests.support.format_samples import ASK_AI_CASE, CSV_HEADER, YAML_SET, make_ask_ai_dataset
from tests.support.set_files import (
    build_workbook,
    dump_items,
    format_csv,
    load_set_items,
    write_file,
)
from tests.unit.assertions import expect_diagnostic

# pytester changes to a temporary working directory, where `write_file` writes.
pytestmark = pytest.mark.usefixtures("pytester")

JSONL_SET = """{"id": "007", "question": "Wie lange ist die R\\u00fcckgabe möglich, bitte?", \
"verified": true,\t"k": 2, "tags": ["required", "smoke"], \
"vars": {"userRole": "customer", "age": 30, "member": true}, \
"expected": {"must_include": [1.10, {"any": ["receipt", "proof"]}, {"word": "ID"}], \
"sources": [], "contract": {"max_latency_ms": 500}, "max_words": 9}}
{"id": "talk", "turns": [{"question": "Hi"}, \
{"question": "Well?", "expected": {"json": {"path": "cached", "equals": null}}}]}
"""
COLUMNS = {
    "ID": ("007", "talk"),
    " Question ": ("Wie lange ist die Rückgabe möglich, bitte?", ""),
    "verified": ("yes", ""),
    "k": (2, ""),
    "tags": ("required, smoke", ""),
    "vars.userRole": ("customer", ""),
    "vars": ("age: 30", ""),
    "vars.member": ("TRUE", ""),
    "Must include": ("1.10\r\n- any: [receipt, proof]\n\n{word: ID}", ""),
    "expected.sources": ("[]", ""),
    "max_latency_ms": (500, ""),
    "max_words": (9, ""),
    "turns": (
        "",
        "- question: Hi\n- question: Well?\n  expected: {json: {path: cached, equals: null}}",
    ),
    "Notes": ("ask legal", ""),
    "# status": ("", "draft"),
}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]
ROWS_WITH_PREAMBLE = [
    ["Refunds, spring; second draft"],
    ["Owner", "legal"],
    [],
    *ROWS[:2],
    [""] * 9,
    ROWS[2],
]
CONTENT_BY_FILENAME = {
    "shop.jsonl": JSONL_SET,
    "shop.json": '{"$schema": "set.schema.json", "items": ['
    + JSONL_SET.replace("\n", ",", 1)
    + "]}",
    "utf16.json": ("[" + JSONL_SET.replace("\n", ",\r\n", 1) + "]").encode("utf-16"),
    "shop.csv": format_csv(ROWS),
    "excel.CSV": format_csv(ROWS, delimiter=";").encode("utf-8-sig"),
    "ansi.csv": ("sep=;\n" + format_csv(ROWS_WITH_PREAMBLE, delimiter=";")).encode("cp1252"),
    "unicode.tsv": format_csv(ROWS_WITH_PREAMBLE, delimiter="\t").encode("utf-16"),
    "frame.csv": format_csv([index or "", *row] for index, row in enumerate(ROWS)),
    "shop.xlsx": build_workbook(["", *row] for row in ROWS_WITH_PREAMBLE),
}


@pytest.mark.parametrize("filename", CONTENT_BY_FILENAME)
def test_file_format_loads_same_items_as_yaml(filename):
    actual_items = load_set_items(write_file(filename, CONTENT_BY_FILENAME[filename]))
    expected_items = load_set_items(write_file("a.yaml", YAML_SET))
    assert dump_items(actual_items) == dump_items(expected_items)


@pytest.mark.parametrize(
    ("encoding", "question"),
    [
        pytest.param("cp1252", "What’s the fee in €?", id="cp1252"),
        pytest.param("cp1251", "Можно ли вернуть товар?", id="cp1251"),
        pytest.param("cp949", "환불 되나요? 14일 이내", id="cp949"),
        pytest.param("cp932", "返品できますか？", id="cp932"),
        pytest.param("utf-8", "é ~{ab~} +AGE-", id="utf-8"),
    ],
)
def test_csv_encoding_is_detected(encoding, question):
    (item,) = load_set_items(write_file("a.csv", f"{CSV_HEADER}a,{question},x\n".encode(encoding)))
    assert item.question == question


INVALID_FILES = {
    "json-value-out-of-range": (
        "a.json",
        '[\n{"id": "a",\n"question": "q",\n"k": 11}]',
        4,
        ErrorCode.INVALID_VALUE,
        ["k", "at most 10"],
    ),
    "json-duplicate-key": (
        "a.json",
        '[{"id": "a",\n"id": "b"}]',
        2,
        ErrorCode.DUPLICATE,
        ["'id'", "line 1"],
    ),
    "json-trailing-comma": (
        "a.json",
        '[\n{"id": "a",\n}]',
        2,
        ErrorCode.SYNTAX_ERROR,
        ["JSON", "comma"],
    ),
    "json-nesting-limit": ("a.json", "[" * 60 + "]" * 60, 0, ErrorCode.LIMIT_EXCEEDED, ["nested"]),
    "jsonl-null-phrase": (
        "a.jsonl",
        JSONL_SET.replace("1.10", "null"),
        1,
        ErrorCode.MISSING_VALUE,
        ["expected.must_include"],
    ),
    "jsonl-duplicate-id": (
        "a.jsonl",
        JSONL_SET + "\n" + JSONL_SET,
        4,
        ErrorCode.DUPLICATE,
        ["id", "'007'", "line 1"],
    ),
    "csv-missing-question": (
        "a.csv",
        CSV_HEADER + 'a,"q\nr",x\nb,,x',
        4,
        ErrorCode.INVALID_VALUE,
        ["question", "missing"],
    ),
    "csv-extra-cell": (
        "a.csv",
        CSV_HEADER + "a,Hello, you,x",
        2,
        ErrorCode.MISSING_VALUE,
        ["column 4", "heading"],
    ),
    "csv-unclosed-quote": (
        "a.csv",
        CSV_HEADER + 'a,"q,x\nb,r,y',
        2,
        ErrorCode.SYNTAX_ERROR,
        ["quote", '""'],
    ),
    "csv-spreadsheet-error": (
        "a.csv",
        CSV_HEADER + "a,q,#NAME?",
        2,
        ErrorCode.INVALID_VALUE,
        ["must_include", "#NAME?"],
    ),
    "csv-invalid-any": (
        "a.csv",
        CSV_HEADER + "a,q,any: b | c",
        2,
        ErrorCode.SYNTAX_ERROR,
        ["must_include", "any: [a, b]"],
    ),
    "csv-invalid-yaml-cell": (
        "a.csv",
        CSV_HEADER + "a,q,{any: [b}",
        2,
        ErrorCode.SYNTAX_ERROR,
        ["must_include", "YAML"],
    ),
    "csv-misspelled-column": (
        "a.csv",
        "id,question,rubric,must_inlcude\na,q,r,x",
        1,
        ErrorCode.UNKNOWN_KEY,
        ["'must_inlcude'", "'must_include'"],
    ),
    "csv-duplicate-column": (
        "a.csv",
        "id,question,rubric,Rubric\na,q,r,x",
        1,
        ErrorCode.DUPLICATE,
        ["2", "'rubric'"],
    ),
    "csv-conflicting-columns": (
        "a.csv",
        "id,question,expected,rubric\na,q,r,x",
        2,
        ErrorCode.DUPLICATE,
        ["expected.rubric"],
    ),
    "csv-missing-id-column": (
        "a.csv",
        "question,rubric\nq,r",
        1,
        ErrorCode.MISSING_VALUE,
        ["id", "goldeneval import"],
    ),
    "csv-no-items": ("a.csv", CSV_HEADER, 1, ErrorCode.MISSING_VALUE, ["items"]),
    "xlsx-invalid-file": ("a.xlsx", CSV_HEADER, 0, ErrorCode.UNREADABLE_FILE, ["xlsx"]),
    "xlsx-uncached-formula": (
        "a.xlsx",
        build_workbook([["id", "question"], ["a", "=A2"]]),
        2,
        ErrorCode.MISSING_VALUE,
        ["formula", "B2"],
    ),
    "xls-unsupported": (
        "a.xls",
        CSV_HEADER,
        0,
        ErrorCode.UNSUPPORTED_FORMAT,
        [".xls", "xlsx", "CSV"],
    ),
    "yaml-promptfoo": (
        "a.yaml",
        "tests: [{assert: []}]",
        1,
        ErrorCode.UNSUPPORTED_FORMAT,
        ["promptfoo", "goldeneval import"],
    ),
    "json-misspelled-key": (
        "a.json",
        {"itmes": [{"question": "q"}]},
        2,
        ErrorCode.UNKNOWN_KEY,
        ["'itmes'", "'items'"],
    ),
    "csv-missing-question-column": (
        "a.csv",
        "id,Frage,answer\na,q,x",
        1,
        ErrorCode.MISSING_VALUE,
        ["question", "column"],
    ),
    "csv-unknown-column": (
        "a.csv",
        "id,question,rubric,answer,label\na,q,r,x,y",
        1,
        ErrorCode.UNKNOWN_KEY,
        ["column", "'answer'"],
    ),
    "ask-ai-misspelled-key": (
        "a.json",
        make_ask_ai_dataset(ASK_AI_CASE | {"expected_source": []}),
        12,
        ErrorCode.UNKNOWN_KEY,
        ["'expected_source'", "'expected_sources'"],
    ),
    "ask-ai-unsupported-version": (
        "a.json",
        make_ask_ai_dataset(ASK_AI_CASE, schema_version="2.0"),
        2,
        ErrorCode.UNSUPPORTED_FORMAT,
        ["schema_version", "2.0"],
    ),
}


@pytest.mark.parametrize(
    ("filename", "content", "line", "code", "terms"),
    INVALID_FILES.values(),
    ids=list(INVALID_FILES),
)
def test_invalid_file_error_reports_location_and_cause(filename, content, line, code, terms):
    write_file("sets/good.yaml", YAML_SET)
    location = f"sets/{filename}:{line}" if line else f"sets/{filename}"
    with expect_diagnostic(location, code, *terms):
        load_set_items(write_file(f"sets/{filename}", content).parent)


def test_file_over_size_limit_is_rejected():
    with write_file("a.csv", "").open("wb") as file:
        file.truncate(50_000_001)
    with expect_diagnostic("a.csv:1", ErrorCode.LIMIT_EXCEEDED, "50 MB"):
        load_set_items("a.csv")


def test_directory_discovery_skips_non_set_files():
    non_set_files = {
        "~$shop.xlsx": "lock",
        "shop.ods": "saved as shop.csv too",
        "editor.json": {"$schema": "https://json-schema.org/draft/2020-12/schema", "items": {}},
        "report.json": {"run_id": "r", "verdict": "ok", "items": []},
        "package.json": {"name": "bot", "scripts": {"start": "node ."}},
        "fixture.json": make_ask_ai_dataset(ASK_AI_CASE | {"candidate_answer": "right"}),
        "saved.jsonl": '{"id": "a", "answer": "x", "sources": []}',
        "labels.csv": "question,answer,reference,label\nq,a,r,right",
        **{f"out/{filename}": "{" for filename in ("run.json", "outputs.jsonl", "scores.jsonl")},
    }
    for filename, content in (non_set_files | {"shop.csv": CSV_HEADER + "a,q,x"}).items():
        write_file(f"sets/{filename}", content)
    assert [item.key for item in load_set_items("sets")] == ["shop/a"]


def test_ask_ai_legacy_list_maps_category_and_retrieval_contract():
    case = ASK_AI_CASE | {"category": "not in kb", "retrieval_contract": {"min_unique_sources": 2}}
    (item,) = load_set_items(write_file("old.json", [case]))
    assert (item.key, item.tags, item.expected.sources) == ("old/a", ("category:not-in-kb",), None)
    assert (item.expected.contract.min_unique_sources, item.expected.contract.uncached) == (2, True)
