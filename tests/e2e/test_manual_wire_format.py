"""The custom wire format example in docs/targets.md."""

import re

import yaml

from tests.support.http_target import dump_answer, parse_chunks
from tests.support.manual_pages import read_page
from tests.support.project import make_item_spec
from tests.support.servers import Reply


def test_documented_stream_rules_parse_documented_reply(project, target_server, monkeypatch):
    page_text = read_page("targets.md")
    section = page_text.partition("## A format of your own")[2].partition("\n## ")[0]
    reply_body, settings_yaml = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    monkeypatch.setenv("BOT_URL", target_server.url)
    target_server.build_reply = lambda _: Reply(
        [reply_body.encode()], headers={"Content-Type": "application/jsonl"}
    )
    project.settings = yaml.safe_load(settings_yaml) | {"judge": "none"}
    project.write_set([make_item_spec(0, expected={"must_include": "within 14 days"})])
    run = project.run("--golden-run-id=r")
    assert (run.exit_status, run.get_item("q0")["answer"]) == (0, "Return it within 14 days.")
    assert (target_server.calls[0].path, target_server.calls[0].body["prompt"]) == ("/assist", "q0")
    answer = parse_chunks(reply_body.encode(), stream=project.target["stream"])
    assert dump_answer(answer) == {
        "text": "Return it within 14 days.",
        "sources": ["help/returns"],
        "tool_calls": [{"name": "lookup_order", "arguments": {"id": 7}}],
        "usage": {"input": 31, "output": 8},
        "conversation_id": "t-81",
    }
