"""Wire format settings from the `golden_target` fixture."""

from tests.support.preset_responses import make_openai_chunk
from tests.support.project import make_item_spec
from tests.support.servers import Reply
from tests.support.streams import encode_sse


def test_fixture_settings_are_merged_over_config_file(project, target_server):
    target_server.build_reply = lambda _: Reply(
        [encode_sse(make_openai_chunk(content="right") | {"docs": ["a"]}, "[DONE]")]
    )
    project.settings["targets"] = {"default": {"preset": "openai", "stream": {"usage": []}}}
    overrides = {"url": target_server.url, "model": "m", "stream": {"sources": {"path": "docs"}}}
    fixture_source = f"@pytest.fixture(scope='session')\ndef golden_target(): return {overrides}"
    project.write("conftest.py", f"import pytest\n{fixture_source}")
    project.write("test_a.py", "def test_a(golden_answer): assert golden_answer.sources == ('a',)")
    project.write_set([make_item_spec(0)])
    assert (project.run("test_a.py").exit_status, target_server.calls[0].body["model"]) == (0, "m")
