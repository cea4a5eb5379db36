"""A pytest plugin that records a run's finding and notice codes, which report.json omits."""

import json
import os
from pathlib import Path

from pytest_golden.reports.notices import NoticeCode, build_notices

OUTPUT_PATH_VARIABLE = "TEST_CODES_PATH"


def pytest_golden_verdict(report):
    """Append one JSON line for each target. Under xdist, only the controller calls this hook."""
    record = {
        "findings": [finding.code for finding in report.decision.findings],
        "notices": [notice.code.name for notice in build_notices(report)],
    }
    with Path(os.environ[OUTPUT_PATH_VARIABLE]).open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")


def read_codes(path):
    """Return the finding codes and the notice codes, or two Nones if there was no verdict."""
    if not path.exists():
        return None, None
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    return (
        [code for record in records for code in record["findings"]],
        [NoticeCode[name] for record in records for name in record["notices"]],
    )
