"""The run directory, whose files are written as results arrive."""

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_golden.models.answers import Answer
from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt
from pytest_golden.models.runs import Run
from pytest_golden.models.serialization import ANSWER_MAPPER, ATTEMPT_MAPPER, RUN_MAPPER

_RUN_FILE = "run.json"
_OUTPUTS_FILE, _SCORES_FILE, _TRACES_FILE = "outputs.jsonl", "scores.jsonl", "traces.jsonl"


def create_ignored_directory(directory: Path) -> None:
    """Create `directory` with a `.gitignore` that excludes all of it."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / ".gitignore").write_text("*\n")


class ArtifactWriter:
    """Append answers and scores to a run directory. The caller redacts them first."""

    def __init__(self, directory: Path, run: Run) -> None:
        if (directory / _RUN_FILE).exists():  # a repeated shard, or a reused run id
            backups = (directory.with_name(f"{directory.name}~{n}") for n in itertools.count(1))
            directory.rename(next(backup for backup in backups if not backup.exists()))
        directory.mkdir(parents=True, exist_ok=True)
        run_json = json.dumps(RUN_MAPPER.to_dict(run), ensure_ascii=False, separators=(",", ":"))
        (directory / _RUN_FILE).write_text(run_json, encoding="utf-8")
        self.directory = directory
        file_names = (_OUTPUTS_FILE, _SCORES_FILE, _TRACES_FILE)
        self._files = {name: (directory / name).open("wb") for name in file_names}

    def write_answer(self, key: ItemKey, number: int, answer: Answer) -> None:
        fields = ANSWER_MAPPER.to_dict(answer, omit_none=True)
        self._write_line(_OUTPUTS_FILE, key, number, {"answer": fields.pop("text"), **fields})
        if answer.steps:
            self._write_line(_TRACES_FILE, key, number, {"steps": fields["steps"]})

    def write_scores(self, key: ItemKey, attempt: Attempt) -> None:
        fields = ATTEMPT_MAPPER.to_dict(attempt)
        del fields["number"], fields["answer"]
        self._write_line(_SCORES_FILE, key, attempt.number, {"status": attempt.status, **fields})

    def _write_line(
        self, file_name: str, key: ItemKey, number: int, fields: dict[str, Any]
    ) -> None:
        line = {"set": key.set_name, "id": key.item_id, "attempt": number, **fields}
        self._files[file_name].write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
        self._files[file_name].flush()  # so that SIGKILL loses no answer

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):  # the failed write has already been reported
                file.close()


def find_artifact_runs(directory: Path) -> dict[Path, Run]:
    """Return the runs with files in `directory` or, for shards, in its subdirectories."""
    runs = {}
    for path in sorted(directory.rglob(_RUN_FILE)):
        with suppress(ValueError):  # killed while writing the file
            runs[path.parent] = RUN_MAPPER.from_dict(json.loads(path.read_bytes()))
    return runs


def read_artifact_attempts(directory: Path) -> Iterator[tuple[ItemKey, Attempt]]:
    """Yield the attempts in `directory`. An unscored answer is an attempt without checks."""
    scores = dict(_read_lines(directory / _SCORES_FILE))
    for (key, number), fields in _read_lines(directory / _OUTPUTS_FILE):
        answer = {"text": fields.pop("answer"), **fields}
        data = {"number": number, "answer": answer, **scores.pop((key, number), {})}
        yield key, ATTEMPT_MAPPER.from_dict(data)
    for (key, number), fields in scores.items():
        if fields["error"]:  # without an error, the answer's line was lost
            yield key, ATTEMPT_MAPPER.from_dict({"number": number, **fields})


def _read_lines(path: Path) -> Iterator[tuple[tuple[ItemKey, int], dict[str, Any]]]:
    with path.open("rb") as file:
        for line in file:
            with suppress(ValueError):  # SIGKILL or a full disk can truncate the last line
                fields = json.loads(line)
                fields.pop("status", None)
                key = ItemKey.from_parts(fields.pop("set"), fields.pop("id"))
                yield (key, fields.pop("attempt")), fields
