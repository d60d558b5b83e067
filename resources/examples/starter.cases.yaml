- name: a plain question
  message: What is the capital of France?
  expect:
    contains: Paris
    max_calls: 1
