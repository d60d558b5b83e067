- name: it writes, criticises and finishes
  message: A bakery that opens at night
  expect:
    fired: [writer.Critiqued, writer.Finished]
    contains: bakery
