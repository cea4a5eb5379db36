"""Grade one answer with `ModelJudge`, and inspect the request that it sent."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.judges.base import judgement_to_check
from pytest_golden.judges.model_judge import ModelJudge
from pytest_golden.judges.prompt import RESPONSE_FORMAT
from pytest_golden.llm.openai import OpenAiChatModel
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.transport.client import RetryCounter
from tests.support.project import make_item_spec

ITEM = Item(**make_item_spec(0), set_name="shop", path=Path(), line=1)


def create_model_judge(settings):
    return ModelJudge(settings, OpenAiChatModel(settings, RESPONSE_FORMAT))


def grade_answer(judge_server, answer_text="right", attempt_key="run/item/1", **settings):
    """Return whether `answer_text` passes at a correctness threshold of 0.7."""

    async def request_grade():
        judge_settings = JudgeSettings(url=judge_server.url, model="tiny", **settings)
        async with aclosing(create_model_judge(judge_settings)) as client:
            return await client.grade_answer(ITEM, Answer(answer_text), attempt_key, RetryCounter())

    return judgement_to_check(asyncio.run(request_grade()), 0.7).passed


def get_last_prompt(judge_server):
    """Return the system message and the decoded user message of the last request."""
    system_message, user_message = judge_server.calls[-1].body["messages"]
    return system_message["content"], json.loads(user_message["content"])
