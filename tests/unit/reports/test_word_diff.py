"""The word diff between two answers in the HTML report."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_golden.reports.word_diff import diff_words


def join_segments(segments):
    return "".join(segment.text for segment in segments)


def get_changed_texts(segments):
    return [segment.text for segment in segments if segment.is_changed]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text("ab 退.\n\r\u0301"), st.text("ab 退.\n\r\u0301"))
def test_segments_concatenate_to_input_texts(before, after):
    assert [join_segments(side) for side in diff_words(before, after)] == [before, after]


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.text("ab 退.\n\r\u0301"), st.text("ab 退.\n\r\u0301"))
def test_unchanged_segments_are_equal_on_both_sides(before, after):
    unchanged_before, unchanged_after = (
        join_segments(segment for segment in side if not segment.is_changed)
        for side in diff_words(before, after)
    )
    assert "".join(unchanged_before.split()) == "".join(unchanged_after.split())


def test_truncated_preview_endings_are_not_marked_as_changed():
    previews = "Yes. In 14 days, if un…", "In 30 days, if unused and cl…"
    sides = diff_words(*previews, is_truncated=True)
    assert tuple(join_segments(side) for side in sides) == previews
    assert [get_changed_texts(side) for side in sides] == [["Yes.", "14"], ["30"]]


def test_single_word_changes_in_long_text_are_marked():
    before = "".join(f"Rule {number} holds for 14 days. " for number in range(600))
    after = before.replace("Rule 5 holds", "Rule 5 held")
    after = after.replace("590 holds for 14", "590 holds for 9")
    assert get_changed_texts(diff_words(before, after)[1]) == ["held", "9"]
