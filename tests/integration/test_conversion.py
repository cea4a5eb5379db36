"""`goldeneval import` and `goldeneval export`."""

import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.support.project import run_cli
from tests.support.set_files import (
    PUBLIC_DATA_DIRECTORY,
    dump_items,
    load_set_items,
    requires_public_data,
    write_file,
)

pytestmark = pytest.mark.usefixtures("pytester")


def run_import(source, *options):
    """Import `source` into `out.yaml` and return the loaded items and the JSON report."""
    result = run_cli("import", str(source), "-o", "out.yaml", "--force", "--json", *options)
    return load_set_items("out.yaml"), result.report


def dump_expectations(item):
    return item.expected.model_dump(mode="json", exclude_defaults=True)


@requires_public_data
@pytest.mark.parametrize(
    ("relative_path", "options", "expected_item_count"),
    [
        ("ask-ai/rag-golden-dataset.json", [], 21),
        ("azure-rag/qa.jsonl", [], 201),
        ("deepeval/goldens.csv", [], 15),
        ("deepeval/goldens.json", [], 15),
        ("nq301/NQ301_text-davinci-003_zeroshot.jsonl", ["--map=must_include.any=answer"], 301),
        ("promptfoo/rag-eval.promptfooconfig.yaml", [], 2),
        ("promptfoo/simple-csv.tests.csv", [], 4),
    ],
)
def test_import_of_public_set_keeps_all_items(relative_path, options, expected_item_count):
    assert (
        len(run_import(PUBLIC_DATA_DIRECTORY / relative_path, *options)[0]) == expected_item_count
    )


def test_csv_import_maps_columns_with_order_independent_ids():
    rows = ["How long?,14 days; two weeks,x", "환불 되나요?,no,y", "How long?,007,z"]
    options = ["--map=question=q", "--map=must_include.any=Key words", "--split=;"]
    options += ["--set=verified=true", "--set=must_not_include=sorry"]
    items, report = run_import(write_file("a.csv", "\n".join(["Q,key words,by", *rows])), *options)
    assert [dump_expectations(item)["must_include"] for item in items] == [
        [{"any": ["14 days", "two weeks"]}],
        ["no"],
        ["007"],
    ]
    assert {(item.verified, item.expected.must_not_include) for item in items} == {
        (True, ("sorry",))
    }
    assert items[1].id.startswith("환불-되나요-")
    assert report["not_carried_over"]["the field by"] == ["a.csv:2", "a.csv:3", "a.csv:4"]
    reordered_items, _ = run_import(
        write_file("a.csv", "\n".join(["Q,key words,by", *rows[::-1]])), *options
    )
    assert dump_items(reordered_items[::-1]) == dump_items(items)


def test_import_maps_nested_fields_and_merges_columns_into_list():
    record = {"in": {"q": "Who?", "lang": "en"}, "a": ["Ann", "Bo"], "b": "C", "id": "no. 1"}
    mappings = [
        "question=in.q",
        "vars.lang=in.lang",
        "must_include=a",
        "must_include=b",
        "reference.any=a",
    ]
    (item,), _ = run_import(
        write_file("a.json", {"data": [record]}), *(f"--map={mapping}" for mapping in mappings)
    )
    assert (item.id, item.question, item.vars) == ("no.-1", "Who?", {"lang": "en"})
    assert dump_expectations(item) == {
        "must_include": ["Ann", "Bo", "C"],
        "reference": "Any one of: Ann; Bo",
    }


def test_deepeval_goldens_import_without_mapping():
    golden = {"input": "q", "expected_output": "a", "context": ["c"], "comments": None}
    (item,), report = run_import(
        write_file("a.json", [golden | {"expected_tools": [{"name": "look"}]}])
    )
    assert dump_expectations(item) == {"reference": "a", "tools": {"called": ["look"]}}
    assert list(report["not_carried_over"]) == ["the field context"]


def test_promptfoo_import_resolves_test_file_references():
    write_file("more/tests.csv", 'query,__expected1,__expected2\nSum?,4.5,"icontains-any: a, b"')
    config = """
    prompts: ['{{query}}']
    providers: [{id: http, config: {headers: {key: a-secret}}}]
    defaultTest: {assert: [{type: not-icontains, value: sorry}]}
    tests:
    - vars: {query: [Hi, Hello], name: Ann}
      metadata: {domain: greeting}
      assert:
      - {type: assert-set, assert: [{type: icontains, value: 'dear {{name}}'}]}
      - {type: llm-rubric, value: file://rubric.txt}
      - {type: regex, value: x, transform: output.a}
      - {type: latency, threshold: 900}
    - file://more/*.csv
    """
    (hi_item, hello_item, csv_item), report = run_import(write_file("promptfooconfig.yaml", config))
    assert (hi_item.question, hello_item.question, hi_item.vars, hi_item.domain) == (
        "Hi",
        "Hello",
        {"name": "Ann"},
        "greeting",
    )
    assert dump_expectations(hi_item) == {
        "must_include": ["dear Ann"],
        "must_not_include": ["sorry"],
        "contract": {"max_latency_ms": 900},
    }
    assert dump_expectations(csv_item) == {
        "must_include": [{"any": ["a", "b"]}],
        "must_not_include": ["sorry"],
        "must_match": [r"\A4\.5\Z"],
    }
    conversion_warnings = [
        "the assertion llm-rubric",
        "the assertion regex",
        "the setting providers",
    ]
    assert list(report["not_carried_over"]) == conversion_warnings
    assert "a-secret" not in Path("out.yaml").read_text()


def test_import_writes_invalid_item_as_comment():
    source = write_file("a.csv", "question,__expected\nGood?,icontains:yes\nCoded?,javascript:true")
    result = run_cli("import", str(source), "-o", "out.yaml")
    assert result.exit_status == 1
    assert re.search("a.csv:3: .*no check", result.output)
    assert [item.question for item in load_set_items("out.yaml")] == ["Good?"]
    assert "#   question: Coded?" in Path("out.yaml").read_text()


@pytest.mark.parametrize(
    ("options", "error_pattern"),
    [
        ("", "--map question=.*q, words"),
        ("--map question=q", "words: a.csv:2"),
        ("--map question=q --map must_inlcude=words", "'must_inlcude'.*'must_include'"),
        ("--map question=q --map rubric=wrods", "column 'wrods'.*'words'"),
        ("--map question", "Error: .*--map.*KEY=COLUMN"),
        ("--map question=q --map rubric=words --set k=11", r"\bk\b.*range.*\b10\b"),
        ("--map question=q --map rubric=words -o existing.yaml", "existing.yaml.*--force"),
        ("--map question=q --map rubric=words -o a.csv --force", r"a\.csv: .*--output.*\.yaml"),
    ],
    ids=[
        "unmapped-question",
        "no-checks",
        "unknown-key",
        "unknown-column",
        "malformed-mapping",
        "value-out-of-range",
        "output-exists",
        "invalid-output-suffix",
    ],
)
def test_rejected_import_reports_cause_and_writes_no_file(options, error_pattern):
    original_files = {
        write_file("a.csv", "q,words\nWhy?,because"),
        write_file("existing.yaml", "# existing"),
    }
    result = run_cli("import", "a.csv", "-o", "out.yaml", *options.split())
    assert result.exit_status == 4
    assert re.search(error_pattern, result.output), result.output
    assert (set(Path.cwd().iterdir()), Path("existing.yaml").read_text()) == (
        original_files,
        "# existing",
    )


def test_imported_yaml_round_trips_to_equal_items():
    ambiguous_scalars = st.sampled_from(
        ["no", "007", "1.10", "null", "- a", "a: b", "a\n b\n", "a\x85b\u202e", "<<"]
    )
    # NUL does not round-trip: the import replaces it with U+FFFD.
    characters = st.characters(codec="utf-8", exclude_characters="\0")
    texts = ambiguous_scalars | st.text(characters).map("x{}".format)
    json_scalars = (
        texts | st.none() | st.booleans() | st.integers(-(10**17), 10**17) | st.floats(-1e17, 1e17)
    )

    @seed(0)  # Without it, the examples depend on the source text of the function.
    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(texts, st.lists(texts, min_size=1, max_size=3), st.lists(json_scalars, max_size=3))
    def assert_round_trip(question, phrases, values):
        expected = {"must_include": phrases, "json": {"path": "answer", "equals": values}}
        source = write_file(
            "a.json",
            [{"id": "1.10", "question": question, "vars": {"v": values}, "expected": expected}],
        )
        assert dump_items(run_import(source)[0]) == dump_items(load_set_items(source))

    assert_round_trip()


def test_import_replaces_nul_with_replacement_character():
    record = {"id": "a", "question": "q", "expected": {"rubric": "r"}}
    source = write_file("a.json", [record | {"vars": {"v": "x\0"}}])
    expected_source = write_file("b.json", [record | {"vars": {"v": "x\ufffd"}}])
    items, _ = run_import(source)
    assert items[0].vars == {"v": "x\ufffd"}
    assert dump_items(items) == dump_items(load_set_items(expected_source))


def test_import_warns_about_integer_over_18_digits():
    source = write_file("a.json", [{"question": "q", "rubric": "r", "vars": {"user": 10**19}}])
    assert "18 digits" in str(run_import(source)[1]["not_carried_over"])


def run_export(*entries):
    """Export `entries` to promptfoo and return the tests and the conversion warnings."""
    records = [{"id": f"q{index}", "question": "q"} | entry for index, entry in enumerate(entries)]
    result = run_cli(
        "export", str(write_file("a.json", records)), "--to=promptfoo", "-o", "t.yaml", "--json"
    )
    assert yaml.safe_load(Path("t.yaml").read_bytes()) == result.report["tests"]
    return result.report["tests"], list(result.report["not_carried_over"])


def test_promptfoo_export_round_trips_to_equal_items():
    expected = {
        "must_include": ["no", {"any": ["a", "b"]}],
        "must_not_match": [r"\d+"],
        "rubric": ["Kind."],
        "reference": "14",
    }
    _, conversion_warnings = run_export(
        {"expected": expected, "vars": {"roles": ["a", "b"]}, "tags": ["smoke"], "verified": True}
    )
    assert (dump_items(run_import("t.yaml")[0]), conversion_warnings) == (
        dump_items(load_set_items("a.json")),
        [],
    )


def test_export_omits_and_reports_unsupported_checks():
    tests, conversion_warnings = run_export(
        {"k": 2, "expected": {"must_match": ["(?i)a", "(?P<n>a)"], "sources": []}},
        {"expected": {"tools": {"called": "look"}}},
        {"question": "", "turns": [{"question": "q", "expected": {"rubric": "r"}}]},
    )
    javascript_assertion = {"type": "javascript", "value": 'new RegExp("a", "i").test(output)'}
    assert [test["assert"] for test in tests] == [[javascript_assertion]]
    expected_patterns = [
        ".*entry.*must_match.*",
        "k",
        "sources",
        ".*item.*turns",
        ".*item.*no check.*",
        "tools",
    ]
    for pattern, warning in zip(expected_patterns, conversion_warnings, strict=True):
        assert re.fullmatch(pattern, warning)


@pytest.mark.parametrize("text", ["{{ 7*7 }}", "file://code.js", "{% raw %}"])
def test_export_emits_no_promptfoo_template_or_file_syntax(text):
    tests, _ = run_export(
        {"expected": {"must_include": text, "rubric": text}},
        {"question": text, "expected": {"rubric": "r"}},
    )
    assert ([len(test["assert"]) for test in tests], text in json.dumps(tests)) == ([1], False)
