"""Set file contents that the tests of this package share."""

VALID_ITEM = "- id: a\n  question: Berapa harganya, é?\n  expected:\n    must_include: x\n"
CHECK_PREFIX = VALID_ITEM.removesuffix("must_include: x\n")
MULTI_TURN_ITEM = (
    "- id: a\n  turns:\n  - question: hi\n"
    "  - question: more\n    expected:\n      must_include: x\n"
)
