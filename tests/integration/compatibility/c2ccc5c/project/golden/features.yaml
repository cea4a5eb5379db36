defaults: {domain: returns}
items:
  - id: retrieval
    question: Where is the returns policy?
    verified: true
    tags: [required, "category:policy"]
    expected:
      must_include: 14 days
      must_not_include: never
      must_match: '\d+'
      must_not_match: '^No'
      rubric: Is polite.
      grounded: true
      answer_points: within 14 days
      forbidden_claims: returns are impossible
      sources: help/returns
      contract:
        required_sources: help/returns
        forbidden_sources: internal/exceptions
        min_unique_sources: 1
        max_latency_ms: 600000
        max_first_token_ms: 600000
        uncached: true
  - id: tools
    question: Status of order 7?
    domain: orders
    expected:
      tools: {called: lookup_order, not_called: issue_refund}
      json:
        - {path: "tool_calls[0].arguments.id", equals: 7}
        - {path: answer.status, matches: packed}
        - {path: answer, schema: {type: object}}
      max_words: 5
  - id: conversation
    turns:
      - question: My order is 7.
      - {question: "How long?", expected: {must_include: 14 days}}
  - id: state
    question: Write the log.
    setup: touch ready
    teardown: "true"
    solution: echo '{"event":"done"}' > log.jsonl
    expected:
      state:
        - file_exists: log.jsonl
        - file_contains: {path: log.jsonl, text: done}
        - cmd_exit0: test -f ready
        - git_diff_contains: done
        - log_contains: {files: "*.jsonl", where: '.event == "done"'}
  - {id: cached, question: "Phone?", expected: {answer_points: 14 days, contract: {uncached: true}}}
  - {id: internal, question: "Staff code?", surface: internal, expected: {refuses: true}}
