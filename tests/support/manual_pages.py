"""The pages of the manual and their fenced code blocks."""

import re

from tests.support.paths import REPOSITORY_ROOT

PAGE_PATHS = {
    path.name: path
    for path in [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
}


def read_page(page_name):
    return PAGE_PATHS[page_name].read_text("utf-8")


def find_code_blocks(page_name):
    """Return a (language, text) pair for every fenced code block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", read_page(page_name), re.M | re.S)
