import pytest

from pytest_golden.datasets.loader import load_sets
from pytest_golden.parsing.diagnostics import DiagnosticCollector


@pytest.fixture
def load_items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_load(content, **extra_files):
        for name, text in {"shop.yaml": content, **extra_files}.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        diagnostics = DiagnosticCollector()
        sets = load_sets([tmp_path], diagnostics, {"max_words": lambda _: None})
        diagnostics.raise_on_errors()
        return [item for golden_set in sets for item in golden_set.items]

    return write_and_load
