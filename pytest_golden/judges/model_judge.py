"""A judge that prompts a chat model."""

from pytest_golden.config.endpoints import JudgeSettings
from pytest_golden.core.logs import logger
from pytest_golden.judges.base import Judge, JudgeContext, JudgeKind
from pytest_golden.judges.prompt import RESPONSE_FORMAT, build_messages, join_target_texts
from pytest_golden.judges.verdict_parser import parse_verdict
from pytest_golden.llm.base import ChatModel, InvalidOutputError
from pytest_golden.llm.openai import OpenAiChatModel
from pytest_golden.models.answers import Answer
from pytest_golden.models.items import Item
from pytest_golden.models.results import Judgement
from pytest_golden.transport.client import RetryCounter
from pytest_golden.transport.connection import Connection


class ModelJudge(Judge):
    def __init__(self, settings: JudgeSettings, model: ChatModel) -> None:
        super().__init__(settings.model or "default", settings)
        self._settings = settings
        self._model = model

    async def grade_answer(
        self, item: Item, answer: Answer, attempt_id: str, retries: RetryCounter
    ) -> Judgement:
        """Request a verdict, and once more with a reminder if the reply is invalid."""

        async def request_verdict(*, is_retry: bool) -> Judgement:
            messages = build_messages(item, answer, self._settings, is_retry=is_retry)
            content = await self._model.complete_chat(messages, attempt_id, retries)
            return parse_verdict(content, join_target_texts(answer))

        try:
            return await request_verdict(is_retry=False)
        except InvalidOutputError as error:
            logger.debug("retrying the judge for %s: %s", attempt_id, error)
            return await request_verdict(is_retry=True)

    @property
    def circuit_open_reason(self) -> str | None:
        return self._model.circuit_open_reason

    async def aclose(self) -> None:
        await self._model.aclose()


class OpenAiJudgeKind(JudgeKind):
    def validate_settings(self, settings: JudgeSettings, context: JudgeContext) -> None:
        if not settings.url:
            raise ValueError("judge.url is missing; set it to the server's base URL")

    def create_judge(self, settings: JudgeSettings, context: JudgeContext) -> Judge:
        connection = Connection(settings, context.register_secrets)
        return ModelJudge(settings, OpenAiChatModel(settings, RESPONSE_FORMAT, connection))
