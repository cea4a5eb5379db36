"""The manual's examples, run in a copy of the demo project, and its links."""

import os
import re
import shlex
import shutil
import sys

import pytest
import yaml

from golden.demo_bot.server import serving
from pytest_golden.cli.group import goldeneval
from pytest_golden.config.options import OPTIONS
from tests.support.manual_pages import PAGE_PATHS, find_code_blocks, read_page
from tests.support.paths import REPOSITORY_ROOT
from tests.support.project import DISABLE_PLUGIN_OPTIONS, run_cli

PAGES_WITH_EXAMPLES = [name for name in PAGE_PATHS if "console" in dict(find_code_blocks(name))]


@pytest.fixture
def demo_project(pytester, monkeypatch):
    shutil.copytree(REPOSITORY_ROOT / "golden", pytester.path / "golden")
    for filename in ("conftest.py", "golden.config.yaml"):
        shutil.copy(REPOSITORY_ROOT / filename, pytester.path)
    pytester.makeini("[pytest]")
    with serving() as url:
        monkeypatch.setenv("BOT_URL", url)
        monkeypatch.setenv("BOT_TOKEN", "a-secret-token")
        yield pytester


def run_command(pytester, command):
    """Return the exit status and output of `command`. pytest and goldeneval run in-process."""
    program, *arguments = shlex.split(os.path.expandvars(command), comments=True)
    if program == "pytest":
        result = pytester.runpytest(*DISABLE_PLUGIN_OPTIONS, *arguments)
        return result.ret, f"{result.stdout}\n{result.stderr}"
    if program == "pip":
        return install_package(pytester, *arguments[1:])
    if program == "goldeneval":
        result = run_cli(*arguments)
        return result.exit_status, result.output
    result = pytester.run(program, *arguments)
    return result.ret, str(result.stdout)


def install_package(pytester, source):
    """Install `source` offline into a directory that pytester removes from sys.path afterwards."""
    site_directory = pytester.path / ".site-packages"
    options = ["--no-index", "--no-deps", "--no-build-isolation", f"--target={site_directory}"]
    result = pytester.run(sys.executable, "-m", "pip", "install", *options, source)
    pytester.syspathinsert(site_directory)
    return result.ret, f"{result.stdout}\n{result.stderr}"


def slugify_heading(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


@pytest.mark.parametrize("page_name", PAGES_WITH_EXAMPLES)
def test_console_examples_produce_documented_output(demo_project, page_name):
    for language, text in find_code_blocks(page_name):
        if filename_match := re.match(r"# (\S+\.\w+)\n", text):
            path = demo_project.path / filename_match[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        if language != "console":
            continue
        for example in re.split(r"^\$ ", text, flags=re.M)[1:]:
            command, *expected_lines = example.splitlines()
            expected_status = int(command.partition("# exits with ")[2] or 0)
            status, output = run_command(demo_project, command)
            assert status == expected_status, f"{command}\n{output}"
            assert [line for line in expected_lines if line not in output] == [], (
                f"{command}\n{output}"
            )


def test_ci_examples_pass_gate(demo_project, postgresql_url, monkeypatch):
    run_command(demo_project, "pytest --golden-set=golden")
    run_command(demo_project, "goldeneval baseline golden/main.baseline.json")
    github, gitlab, sharded = (yaml.safe_load(text) for _, text in find_code_blocks("ci.md"))
    job = github["jobs"]["golden"]
    variables = job["env"] | {"CI": "true", "GOLDEN_DB": postgresql_url, "CI_PIPELINE_ID": "41"}
    for name, value in (variables | {"CI_NODE_TOTAL": "2"}).items():
        monkeypatch.setenv(name, value)
    for command in (job["steps"][3]["run"], gitlab["golden"]["script"][1]):
        status, output = run_command(demo_project, command)
        assert (status, "regressions: none" in output) == (0, True)
        assert "golden-gate" in (demo_project.path / "out/junit.xml").read_text()
    for node_index in "12":
        monkeypatch.setenv("CI_NODE_INDEX", node_index)
        run_command(demo_project, sharded["shards"]["script"][0])
    assert run_command(demo_project, sharded["gate"]["script"][0])[0] == 0


def test_every_option_is_documented():
    manual = "".join(map(read_page, PAGE_PATHS))
    assert [name for name in OPTIONS if f"--golden-{name}=" not in manual] == []


def test_every_command_is_documented():
    manual = "".join(map(read_page, PAGE_PATHS))
    assert [name for name in goldeneval.commands if f"goldeneval {name}" not in manual] == []


@pytest.mark.parametrize("page_name", PAGE_PATHS)
def test_relative_links_resolve(page_name):
    page_path = PAGE_PATHS[page_name]
    prose = re.sub(r"```.*?```|`.*?`", "", read_page(page_name), flags=re.S)
    for link_path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page_path.parent / link_path if link_path else page_path
        assert path.exists(), link_path
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [slugify_heading(heading) for heading in headings]


def test_demo_passes_gate_with_one_failing_item(demo_project):
    status, output = run_command(demo_project, "pytest --golden-set=golden")
    assert (status, "1 failed, 14 passed, 1 skipped" in output) == (0, True)
    for notice in ("NON-AUTHORITATIVE", "Nothing was judged", "internal"):
        assert notice in output
