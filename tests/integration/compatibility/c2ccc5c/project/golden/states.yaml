defaults: {expected: {must_match: 14 days}}
items:
  - {id: broken, question: "Broken?", verified: true}
  - {id: flaky, question: "Flaky?"}
  - {id: suspect, question: "Suspect?", k: 3, min_passes: 2}
  - {id: unreliable, question: "Unreliable?"}
  - {id: failing, question: "Failing?"}
  - {id: fixed, question: "Fixed?"}
  - {id: waived, question: "Waived?", known_failing: not indexed yet}
