"""The workload in pydantic-evals."""

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, LLMJudge
from workload import JUDGE_URL, MAX_CONCURRENCY, PHRASES, QUESTIONS, RUBRIC, request_answer

judge_model = OpenAIChatModel("pydantic-evals", provider=OpenAIProvider(JUDGE_URL, api_key="x"))
evaluators = [
    *(Contains(phrase, case_sensitive=False) for phrase in PHRASES),
    LLMJudge(RUBRIC, model=judge_model),
]
dataset = Dataset(
    name="shop", cases=[Case(inputs=question) for question in QUESTIONS], evaluators=evaluators
)
report = dataset.evaluate_sync(request_answer, max_concurrency=MAX_CONCURRENCY, progress=False)
passed_count = sum(
    assertion.value for case in report.cases for assertion in case.assertions.values()
)
assert passed_count == len(evaluators) * len(QUESTIONS)
