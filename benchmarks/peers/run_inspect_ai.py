"""The workload in Inspect AI."""

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import model_graded_qa, pattern
from inspect_ai.solver import solver
from workload import JUDGE_URL, MAX_CONCURRENCY, PHRASES, QUESTIONS, RUBRIC, request_answer


@solver
def create_target_solver():
    async def solve_sample(state, generate):
        state.output = ModelOutput.from_content("target", await request_answer(state.input_text))
        return state

    return solve_sample


judge_config = GenerateConfig(max_connections=MAX_CONCURRENCY)
judge_model = get_model(
    "openai-api/local/inspect-ai", base_url=JUDGE_URL, api_key="x", config=judge_config
)
task = inspect_ai.Task(
    dataset=[Sample(question, target=[*PHRASES, RUBRIC]) for question in QUESTIONS],
    solver=create_target_solver(),
    scorer=[*(pattern(f"({phrase})") for phrase in PHRASES), model_graded_qa(model=judge_model)],
)
[eval_log] = inspect_ai.eval(task, model=judge_model, max_samples=MAX_CONCURRENCY, display="none")
assert [score.metrics["accuracy"].value for score in eval_log.results.scores] == [1, 1, 1]
