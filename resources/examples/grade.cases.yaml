- name: a right answer in other words
  message: That is the city on the Seine, Paris.
  inputs: {question: "What is the capital of France?", expected: Paris}
  expect:
    exact: right

- name: a wrong answer
  message: Lyon
  inputs: {question: "What is the capital of France?", expected: Paris}
  expect:
    exact: wrong
