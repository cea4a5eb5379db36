"""The `--golden-*` options. pytest imports this module in every run, so it stays small."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

# Command-line values by option name. Only a repeatable option has a list.
type OptionValues = Mapping[str, str | Sequence[str] | None]


class Option(NamedTuple):
    name: str
    metavar: str
    help: str
    # The setting that it overrides, or None if the loader treats it specially.
    key_path: tuple[str, ...] | None = None
    is_repeatable: bool = False

    @property
    def flag(self) -> str:
        return f"--golden-{self.name}"

    @property
    def variable(self) -> str:
        return "GOLDEN_" + self.name.upper().replace("-", "_")


_OPTION_LIST = (
    Option("config", "FILE", "the settings (default: golden.config.yaml in the root directory)"),
    Option(
        "target",
        "X",
        "a name from the settings (may repeat), a URL, exec:CMD, python:M:F or asgi:M:APP",
    ),
    Option("judge", "URL|none", "the judge's OpenAI-compatible server, a judge kind, or none"),
    Option("judge-model", "MODEL", "the judge's model", ("judge", "model")),
    Option("db", "URL", "the history (default: SQLite in .golden/history.db)", ("db",)),
    Option("k", "N", "attempts for every item", ("options", "k")),
    Option("concurrency", "N", "maximum concurrent requests, to the target and to the judge each"),
    Option(
        "gate",
        "block|report",
        "report: golden failures never change the exit status",
        ("gate", "mode"),
    ),
    Option(
        "min-pass-rate",
        "RATE",
        "the minimum pass rate, from 0 to 1 (default: 0.8)",
        ("gate", "min_pass_rate"),
    ),
    Option(
        "baseline",
        "RUN_ID|FILE",
        "compare with this, not with the history",
        ("options", "baseline"),
    ),
    Option(
        "resume",
        "RUN_ID",
        "reuse that run's results, and request only the missing ones",
        ("options", "resume"),
    ),
    Option(
        "shard", "I/N", "run one shard of the run named by --golden-run-id", ("options", "shard")
    ),
    Option(
        "replay", "FILE|RUN_ID", "score saved answers, and call no target", ("options", "replay")
    ),
    Option(
        "evidence",
        "fixture|production",
        "the source of the saved answers (default: fixture)",
        ("options", "evidence"),
    ),
    Option("run-id", "ID", "a name for the run", ("options", "run_id")),
    Option("label", "TEXT", "a label for the configuration under test", ("options", "label")),
    Option(
        "ahead",
        "auto|always|never",
        "whether answers are prefetched before their tests start",
        ("options", "prefetch"),
    ),
    Option("json", "FILE", "also write report.json here", ("options", "report_json")),
    Option(
        "markdown",
        "FILE",
        "write a short summary for a pull request",
        ("options", "report_markdown"),
    ),
    Option(
        "html", "FILE", "write the run as one page that opens offline", ("options", "report_html")
    ),
    Option(
        "report",
        "FILE",
        "write a report in the format for the file's suffix; may repeat",
        ("options", "report_files"),
        is_repeatable=True,
    ),
    Option(
        "artifacts",
        "DIR",
        "keep each run's files here (default: .golden)",
        ("options", "artifacts"),
    ),
)
OPTIONS = {option.name: option for option in _OPTION_LIST}
