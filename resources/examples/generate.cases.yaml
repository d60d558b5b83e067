- name: a prompt with variables
  message: Reply to a customer's complaint in a given tone
  expect:
    regex: \{\{\w+\}\}
