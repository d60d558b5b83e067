- name: both sides speak in a round
  message: Working four days a week
  inputs:
    rounds: 1
  expect:
    fired: [for.Output, against.Output, done.Output]
    max_calls: 2
