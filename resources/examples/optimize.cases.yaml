- name: ten rounds on one question end with a report
  message: Explain this to a child.
  inputs:
    questions: ["What is money?"]
  stubs:
    # Each answer would be a long one, and is not what this case is about.
    best/answer: Money is what you pay with.
    challenger/answer: Money is what you pay with.
  expect:
    fired: [rewrite.Output, rounds.Report]
    contains: The best is
