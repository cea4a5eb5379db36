"""Consistency of `docs/sets.md` and `docs/checks.md` with the loader and the models."""

import re
from pathlib import Path

import pytest

from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.core.registry import Registry
from pytest_golden.models.expectations import Contract, Expected, JsonCheck
from pytest_golden.models.items import ItemSpec
from pytest_golden.runner.plan import build_plan

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
PAGE_TEXTS = {
    name: (DOCS_DIRECTORY / name).read_text(encoding="utf-8") for name in ("sets.md", "checks.md")
}
YAML_EXAMPLES = [
    pytest.param(yaml_example, id=f"{page_name}-{number}")
    for page_name, page_text in PAGE_TEXTS.items()
    for number, yaml_example in enumerate(re.findall(r"(?ms)^```yaml\n(.*?)^```", page_text), 1)
]


@pytest.mark.parametrize("yaml_example", YAML_EXAMPLES)
def test_yaml_example_loads_without_warnings(tmp_path, yaml_example):
    is_settings = yaml_example.startswith("judge:")
    path = tmp_path / ("golden.config.yaml" if is_settings else "example.yaml")
    path.write_text(yaml_example, encoding="utf-8")
    plan = build_plan(tmp_path, [] if is_settings else [path], {}, Registry())
    assert (len(plan.items), plan.get_warnings()) == (yaml_example.count("- id:"), [])
    assert bool(plan.settings.judge.url) is is_settings


@pytest.mark.parametrize(
    ("page_name", "models"),
    [("sets.md", [ItemSpec]), ("checks.md", [Expected, Contract, JsonCheck, JudgeSettings])],
    ids=["sets.md", "checks.md"],
)
def test_all_model_fields_are_documented(page_name, models):
    keys = [key for model in models for key in model.model_fields]
    assert [key for key in keys if f"`{key}`" not in PAGE_TEXTS[page_name]] == []
