"""The workload in DeepEval, which scores answers but does not request them."""

import asyncio

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, DisplayConfig
from deepeval.metrics import GEval, PatternMatchMetric
from deepeval.models import LocalModel
from deepeval.test_case import LLMTestCase, SingleTurnParams
from workload import JUDGE_URL, MAX_CONCURRENCY, PHRASES, QUESTIONS, RUBRIC, request_answer


async def build_test_cases():
    semaphore = asyncio.Semaphore(MAX_CONCURRENCY)

    async def build_test_case(question):
        async with semaphore:
            return LLMTestCase(input=question, actual_output=await request_answer(question))

    return await asyncio.gather(*map(build_test_case, QUESTIONS))


judge_metric = GEval(
    name="correct",
    evaluation_steps=[RUBRIC],
    evaluation_params=[SingleTurnParams.ACTUAL_OUTPUT],
    model=LocalModel("deepeval", base_url=JUDGE_URL, api_key="x"),
)
evaluation = evaluate(
    asyncio.run(build_test_cases()),
    [*(PatternMatchMetric(pattern=f".*{phrase}.*") for phrase in PHRASES), judge_metric],
    async_config=AsyncConfig(max_concurrent=MAX_CONCURRENCY),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
assert all(test_result.success for test_result in evaluation.test_results)
