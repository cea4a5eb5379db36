"""The result of a failed integrity check on a stored run."""

from dataclasses import dataclass
from enum import StrEnum, auto


class ViolationCode(StrEnum):
    # Checks of `golden_runs` against the audit log
    SEAL_MISSING = auto()
    CHAIN_BROKEN = auto()
    RUN_EDITED = auto()
    RUN_REMOVED = auto()
    RUN_UNREADABLE = auto()
    # Checks of a run's result and attempt rows
    ROW_EDITED = auto()
    RESULT_COUNT_MISMATCH = auto()
    ROWS_DIGEST_MISMATCH = auto()


@dataclass(frozen=True, slots=True)
class IntegrityViolation:
    code: ViolationCode
    run_id: str
    # The part of `message` after the run id, with the actual and the expected value.
    detail: str

    @property
    def message(self) -> str:
        return f"run_id={self.run_id!r} {self.detail}"
