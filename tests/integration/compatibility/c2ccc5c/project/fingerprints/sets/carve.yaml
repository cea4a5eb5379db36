suite: carve
cases:
  - id: carve-case
    prompt: Q
    version: "1"
    setup: "true"
    assert:
      - {type: contains, value: a}
      - {type: not_contains, value: b}
      - {type: regex, value: c+}
      - {type: not_regex, value: d+}
      - {type: llm-rubric, value: e}
      - {type: file_contains, value: "a::b"}
