name: small
defaults: {expected: {must_include: 14 days}}
items:
  - {id: one, question: "One, edited?"}
  - {id: two, question: "Two?"}
  - {id: four, question: "Four?"}
