"""Benchmark of each file format and command, by input size: `python -m benchmarks.commands`."""

import csv
import json
import shlex
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from random import Random

import openpyxl
import yaml

from benchmarks.servers import NO_LATENCY, start_server
from benchmarks.timing import Command, measure_process

_SMALL_ITEM_COUNT = 20
_LARGE_ITEM_COUNT = 10_000
_LOG_LINES_PER_ITEM = 20
_TIMEOUT_SECONDS = 600
_WORDS = "return parcel receipt café größe 退货 возврат order invoice warranty days 14 €50".split()  # noqa: SIM905
_REQUIRED_PHRASES = ("receipt", "14 days")
_PYTEST_COMMAND = "pytest -q --no-summary --golden-set=set.yaml --golden-judge=none"
# By row title. The order matters, since some commands read the output of earlier ones.
_COMMAND_TEMPLATES = {
    **{
        f"`validate`: {extension}": f"goldeneval validate set.{extension}"
        for extension in ("yaml", "json", "jsonl", "csv", "xlsx")
    },
    "`validate`: Ask AI": "goldeneval validate ask-ai.json",
    "`validate`: carve": "goldeneval validate carve.json",
    "`import`: csv": "goldeneval import set.csv -o from-csv.yaml",
    "`export`": "goldeneval export set.yaml --to promptfoo -o tests.yaml",
    "`import`: promptfoo": "goldeneval import tests.yaml -o from-promptfoo.yaml",
    "`mine`: 20 log lines for each item": "goldeneval mine log.jsonl --set set.yaml",
    "`calibrate`": "goldeneval calibrate labels.jsonl --judge {url} --concurrency 32",
    "`schema`": "goldeneval schema",
    "`init`": "goldeneval init --url {url}",
    "a run with `--golden-replay`": f"{_PYTEST_COMMAND} --golden-replay=set.answers.jsonl",
    "a run of a Python function": (
        f"{_PYTEST_COMMAND} --golden-target=python:stub_target:ask --golden-run-id=live"
    ),
    **{
        f"`report`: {extension}": f"goldeneval report live -o report.{extension}"
        for extension in ("html", "md", "csv")
    },
}

type QuestionsById = dict[str, str]


def main() -> None:
    with start_server(NO_LATENCY) as server_url:
        small_durations = _measure_commands(_SMALL_ITEM_COUNT, server_url)
        large_durations = _measure_commands(_LARGE_ITEM_COUNT, server_url)
    print(f"| work | {_SMALL_ITEM_COUNT} items | {_LARGE_ITEM_COUNT:,} items |\n|---|---|---|")
    for title in _COMMAND_TEMPLATES:
        print(f"| {title} | {small_durations[title]:.1f} s | {large_durations[title]:.1f} s |")


def _measure_commands(item_count: int, server_url: str) -> dict[str, float]:
    """Return the duration in seconds of each command on `item_count` items, by row title."""
    durations = {}
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        _write_inputs(directory, item_count)
        for title, template in _COMMAND_TEMPLATES.items():
            program, *arguments = shlex.split(template.format(url=server_url))
            command: Command = [Path(sys.executable).with_name(program), *arguments]
            usage = measure_process(command, directory, _TIMEOUT_SECONDS)
            durations[title] = usage.duration_seconds
    return durations


def _write_inputs(directory: Path, item_count: int) -> None:
    rng = Random(item_count)
    questions = {f"i{index}": f"{_generate_text(rng, 30)} {index}?" for index in range(item_count)}
    _write_native_sets(directory, questions)
    _write_table_sets(directory, questions)
    _write_foreign_sets(directory, questions, rng)
    saved_answers = (
        {"id": item_id, "answer": f"{_generate_text(rng, 300)} receipt, 14 days"}
        for item_id in questions
    )
    _write_jsonl(directory / "set.answers.jsonl", saved_answers)
    labels = (
        {
            "question": "When?",
            "reference": "14 days",
            "answer": _generate_text(rng, 80),
            "label": index % 2,
        }
        for index in range(item_count)
    )
    _write_jsonl(directory / "labels.jsonl", labels)
    log_records = (
        {"question": _generate_text(rng, 12), "score": 0}
        for _ in range(_LOG_LINES_PER_ITEM * item_count)
    )
    _write_jsonl(directory / "log.jsonl", log_records)
    (directory / "stub_target.py").write_text(
        "def ask(question): return 9 * question + ' receipt, 14 days'", "utf-8"
    )


def _write_native_sets(directory: Path, questions: QuestionsById) -> None:
    """Write `questions` to `directory` as YAML, JSON and JSONL sets."""
    # One list per item, since PyYAML would write a shared list as an alias.
    items = [
        {"id": item_id, "question": question, "expected": {"must_include": [*_REQUIRED_PHRASES]}}
        for item_id, question in questions.items()
    ]
    (directory / "set.yaml").write_text(yaml.safe_dump(items, allow_unicode=True), "utf-8")
    (directory / "set.json").write_text(json.dumps(items, indent=1))
    _write_jsonl(directory / "set.jsonl", items)


def _write_table_sets(directory: Path, questions: QuestionsById) -> None:
    """Write `questions` to `directory` as CSV and XLSX sets."""
    phrases_cell = "\n".join(_REQUIRED_PHRASES)
    rows = [("id", "question", "must_include")]
    rows += [(item_id, question, phrases_cell) for item_id, question in questions.items()]
    with (directory / "set.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    workbook = openpyxl.Workbook()
    worksheet = workbook.worksheets[0]
    for row in rows:
        worksheet.append(row)
    workbook.save(directory / "set.xlsx")


def _write_foreign_sets(directory: Path, questions: QuestionsById, rng: Random) -> None:
    """Write `questions` to `directory` in the Ask AI and carve formats."""
    ask_ai_cases = [
        {"id": item_id, "query": question, "expected_answer_points": [_generate_text(rng, 8)]}
        for item_id, question in questions.items()
    ]
    (directory / "ask-ai.json").write_text(
        json.dumps({"dataset_id": "site", "cases": ask_ai_cases})
    )
    carve_cases = [
        {"id": item_id, "prompt": question, "assert": [{"type": "contains", "value": "receipt"}]}
        for item_id, question in questions.items()
    ]
    (directory / "carve.json").write_text(json.dumps({"suite": "agent", "cases": carve_cases}))


def _write_jsonl(path: Path, records: Iterable[object]) -> None:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def _generate_text(rng: Random, max_word_count: int) -> str:
    """Return between `max_word_count // 4` and `max_word_count` random words."""
    return " ".join(rng.choices(_WORDS, k=rng.randint(max_word_count // 4, max_word_count)))


if __name__ == "__main__":
    main()
