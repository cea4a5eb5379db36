"""The options of `goldeneval init`."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_QUESTION = "What can you help me with?"

CiSystem = Literal["github", "gitlab"]


# No `repr`, because several fields may contain credentials.
@dataclass(frozen=True, repr=False)
class InitOptions:
    url: str = ""
    preset: str = ""
    model: str = ""
    token: str = ""
    # Each has the format `Name: value`.
    headers: tuple[str, ...] = ()
    timeout_seconds: float | None = None
    question: str = DEFAULT_QUESTION
    expected_phrases: tuple[str, ...] = ()
    # A URL, or `none`.
    judge_url: str = ""
    judge_model: str = ""
    judge_server: str = ""
    judge_key: str = ""
    ci_system: CiSystem | None = None
    plugin_url: str = ""
