"""Hashes that identify a target and a judge. They are stored, so their inputs are fixed.

An input that a release adds is included only when it is set, which keeps stored hashes valid.
"""

from urllib.parse import urlsplit

from pytest_golden.config.endpoints import JudgeSettings, TargetSettings
from pytest_golden.core.hashing import compute_digest


def compute_target_fingerprint(target: TargetSettings) -> str:
    """Hash the source of the answers. The port is omitted, since it changes between restarts."""
    url = urlsplit(target.url or "")
    values: dict[str, object] = {
        "python": target.python,
        "asgi": target.asgi,
        "preset": target.preset,
        "model": target.model,
        "path": target.path,
    }
    if target.command:
        values["command"] = target.command
    if target.kind:
        values |= {"kind": target.kind, "address": target.address, "options": target.options}
    return compute_digest([url.hostname, url.path, values])[:8]


def compute_judge_fingerprint(judge: JudgeSettings, *, is_disabled: bool) -> str:
    """Hash the judge settings that a resumed run or another shard must share."""
    values = [bool(judge.url), is_disabled, judge.model, *_get_grading_settings(judge)]
    return compute_digest(values)[:8]


def compute_judge_identity(name: str, judge: JudgeSettings) -> str:
    """Return a label that changes when the same answer could get another grade."""
    return f"{name}#{compute_digest(_get_grading_settings(judge))[:6]}"


def _get_grading_settings(judge: JudgeSettings) -> list[object]:
    values: list[object] = [judge.threshold, judge.instructions]
    return [*values, judge.kind, judge.options] if judge.kind else values
