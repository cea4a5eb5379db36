"""SHA-256 digests of JSON data and of the files that match glob patterns."""

import glob
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

EMPTY_MATCH_HASH = ""
# A test run modifies these directories.
_IGNORED_DIRECTORIES = {"__pycache__", ".git", ".golden", ".pytest_cache"}


def compute_digest(value: object) -> str:
    """Return a hash of `value` that is independent of key order and Unicode normalization."""
    text = json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
    return hashlib.sha256(normalize("NFC", text).encode(errors="surrogatepass")).hexdigest()


def hash_file_patterns(directory: Path, patterns: Iterable[str]) -> dict[str, str]:
    """Return, for each of `patterns`, a hash of the files that it matches in `directory`."""
    return {pattern: _hash_matching_files(directory, pattern) for pattern in patterns}


def _hash_matching_files(directory: Path, pattern: str) -> str:
    # A pattern that matches a directory includes its contents.
    glob_patterns = [pattern] if pattern.endswith("**") else [pattern, f"{pattern}/**"]
    hashes = {}
    for glob_pattern in glob_patterns:
        matches = glob.iglob(glob_pattern, root_dir=directory, recursive=True, include_hidden=True)  # noqa: PTH207 (in Path.glob, a final ** matches only directories)
        for path in map(Path, matches):
            if _IGNORED_DIRECTORIES.isdisjoint(path.parts) and (directory / path).is_file():
                with (directory / path).open("rb") as file:
                    hashes[path.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return compute_digest(hashes)[:16] if hashes else EMPTY_MATCH_HASH
