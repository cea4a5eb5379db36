name: item-keys
defaults: {domain: all, expected: {must_include: a}}
items:
  - {id: plain, question: Q}
  - {id: unicode, question: "Café 日本\n\"Q\""}
  - {id: vars, question: Q, vars: {role: a, n: 7, x: 1.5, flag: true, none: null, list: [{a: "7"}]}}
  - {id: public, question: Q, surface: public}
  - {id: internal, question: Q, surface: internal}
  - {id: version, question: Q, version: 1.10}
  - {id: setup, question: Q, setup: "true"}
  - {id: scripts, question: Q, teardown: "true", solution: "true"}
  - {id: labels, question: Q, domain: b, verified: true, tags: [required, "category:a"]}
  - {id: attempts, question: Q, k: 3, min_passes: 2, known_failing: later, tags: smoke}
  - {id: merged, question: Q, expected: {rubric: b}}
  - {id: overridden, question: Q, expected: {must_include: [], rubric: b}}
  - {id: one-turn, turns: {question: Q}}
  - id: turns
    turns:
      - {question: Q, expected: {must_include: []}}
      - {question: R, expected: {tools: {called: a}, max_words: 5}}
