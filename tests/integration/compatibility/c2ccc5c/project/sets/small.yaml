defaults: {expected: {must_include: 14 days}}
items:
  - {id: one, question: "One?", verified: true}
  - {id: two, question: "Two?"}
  - {id: three, question: "Three?"}
