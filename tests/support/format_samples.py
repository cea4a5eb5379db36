"""Sample set content for the file format tests."""

CSV_HEADER = "id,question,must_include\n"
COLUMN_NAMES = CSV_HEADER.strip().split(",")
ASK_AI_CASE = {"id": "a", "query": "q", "expected_answer_points": ["right"], "scenario": "label"}
YAML_SET = """
- id: 007
  question: Wie lange ist die Rückgabe möglich, bitte?
  verified: true
  k: 2
  tags: [required, smoke]
  vars: {userRole: customer, age: 30, member: true}
  expected:
    must_include: [1.10, {any: [receipt, proof]}, {word: ID}]
    sources: []
    contract: {max_latency_ms: 500}
    max_words: 9
- id: talk
  turns: [{question: Hi}, {question: Well?, expected: {json: {path: cached, equals: null}}}]
"""


def make_ask_ai_dataset(*cases, **overrides):
    return {"schema_version": "1.0", "dataset_id": "site", "cases": list(cases)} | overrides
