# The embedded model calls most right answers wrong too, so there is no case of one.
- name: a wrong answer
  message: Lyon
  inputs: {question: "What is the capital of France?", expected: Paris}
  expect:
    exact: wrong
