"""Keyword retrieval of FAQ sections, weighted by inverse document frequency."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

FAQ_DIRECTORY = Path(__file__).parent / "faq"
FALLBACK_ANSWER = "Sorry, the help pages say nothing about that."
_MAX_STEM_CHARS = 6
_TITLE_WEIGHT = 2


class _Section(NamedTuple):
    title_terms: set[str]
    body_terms: set[str]
    body: str


class FaqIndex:
    """An index of the level-2 sections of the Markdown files in `directory`."""

    def __init__(self, directory: Path = FAQ_DIRECTORY) -> None:
        self._sections = [
            _parse_section(section_text)
            for path in sorted(directory.glob("*.md"))
            for section_text in path.read_text(encoding="utf-8").split("\n## ")[1:]
        ]
        section_counts = Counter(
            term for section in self._sections for term in section.title_terms | section.body_terms
        )
        self._term_weights = {
            term: math.log(len(self._sections) / count) for term, count in section_counts.items()
        }

    def find_answer(self, question: str) -> str:
        """Return the body of the best section for `question`, or `FALLBACK_ANSWER`."""
        query_terms = _extract_terms(question)
        score, body = max(
            (self._score_section(section, query_terms), section.body) for section in self._sections
        )
        return " ".join(body.split()) if score else FALLBACK_ANSWER

    def _score_section(self, section: _Section, query_terms: set[str]) -> float:
        title_score = sum(self._term_weights[term] for term in query_terms & section.title_terms)
        body_score = sum(self._term_weights[term] for term in query_terms & section.body_terms)
        return _TITLE_WEIGHT * title_score + body_score


def _parse_section(section_text: str) -> _Section:
    title, _, body = section_text.partition("\n")
    return _Section(_extract_terms(title), _extract_terms(body), body)


def _extract_terms(text: str) -> set[str]:
    # Truncation is crude stemming, but it works for both languages of the FAQ.
    return {word[:_MAX_STEM_CHARS].rstrip("s") for word in re.findall(r"\w{2,}", text.lower())}
