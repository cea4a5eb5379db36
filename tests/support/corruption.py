"""Hypothesis strategies for tests that corrupt valid input."""

from hypothesis import strategies as st

CORRUPT_BYTES = st.lists(
    st.sampled_from([*"\n\r\t \0\"'{}[]:,-&*!|#\\1é", "<<", "null"]).map(str.encode)
    | st.binary(max_size=1),
    max_size=3,
).map(b"".join)
