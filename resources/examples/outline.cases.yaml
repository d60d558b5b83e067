- name: three points, each written about
  message: Keeping bees
  expect:
    contains: bee
    fired: join.Output
    max_calls: 4
