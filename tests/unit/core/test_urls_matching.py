"""Matching of an expected source against a reported source URL."""

import pytest

from pytest_golden.core.urls import SourceUrl


@pytest.mark.parametrize(
    ("expected_source", "actual_source", "expected_match"),
    [
        ("posts/ai", "https://www.Blog.test:8443/Posts/AI/agents/?utm_source=x#top", True),
        ("posts/ai", "https://blog.test/posts/airflow", False),
        ("posts/ai", "https://blog.test/reposts/ai", False),
        ("posts/ai", "https://blog.test/search?next=/posts/ai", False),
        ("docs/index", "https://blog.test/index", False),
        ("/posts/ai/", "posts\\ai", True),
        ("帮助/退货", "https://shop.test/%E5%B8%AE%E5%8A%A9/%E9%80%80%E8%B4%A7", True),
        ("blog.test/posts", "http://www.blog.test/posts/ai", True),
        ("https://blog.test/posts", "https://other.test/blog.test/posts", False),
        ("https://blog.test/posts", "/posts/ai", True),
        ("https://blog.test", "/posts/ai", False),
        ("page?id=1", "https://wiki.test/page?lang=en&id=1", True),
        ("page?id=1", "https://wiki.test/page?id=12", False),
        ("faq.md#returns", "faq.md#shipping", False),
        ("C", "C# for beginners", False),
    ],
)
def test_source_url_matches_on_complete_path_segments(
    expected_source, actual_source, expected_match
):
    assert (
        SourceUrl.from_string(expected_source).matches_source(SourceUrl.from_string(actual_source))
        is expected_match
    )
