"""The package's logger, which redacts each record before any handler receives it."""

import logging
import traceback
from weakref import WeakSet

from pytest_golden.core.redaction import Redactor
from pytest_golden.core.text import escape_controls, sanitize_unicode

LOG_FORMAT = "%(asctime)s %(levelname)s %(module)s: %(message)s"

# One logger only: a filter does not apply to the records of child loggers.
logger = logging.getLogger("pytest_golden")
_redactors: WeakSet[Redactor] = WeakSet()


def attach_redactor(redactor: Redactor) -> None:
    """Apply `redactor` to every log record until it is garbage-collected."""
    _redactors.add(redactor)


def _redact_record(record: logging.LogRecord) -> bool:
    text = record.getMessage()
    if record.exc_info and (error := record.exc_info[1]):
        text += "\n" + "".join(traceback.format_exception(error))
    for redactor in list(_redactors):
        text = redactor(text)
    # Prefixing continuation lines keeps a target's text from imitating a record or a CI command.
    record.msg = "\n  | ".join(escape_controls(sanitize_unicode(text)).splitlines())
    record.args, record.exc_info = None, None
    return True


logger.addFilter(_redact_record)
