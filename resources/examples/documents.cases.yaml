- name: it answers from the file, and names it
  files: documents.files/hours.md
  message: How many tools may a member borrow at once?
  expect:
    regex: (?i)three|\b3\b
    contains: hours.md

- name: with no documents it asks no model
  message: When does the library open?
  expect:
    fired: retrieve.NothingFound
    max_calls: 0
