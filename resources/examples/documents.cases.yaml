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

- name: a question about a whole document, in a later turn
  turns:
    - files: documents.files/hours.md
      message: ""
    - What is this about?
  expect:
    fired: scope.Whole
    not_fired: shorten/each
    regex: (?i)borrow|loan

- name: a document that is longer than one part is read in parts
  files: documents.files/history.md
  message: Summarize this file
  expect:
    fired: shorten/each.Output
    contains: [library, history.md]
    max_calls: 3

- name: a row comes with its table's header
  files: documents.files/tools.md
  message: What is the deposit for tool number 33?
  expect:
    inputs:
      answer.Passages: {contains: "| Number | Tool | Shelf | Deposit |"}
    contains: ["32", "tools.md, section What we lend"]

- name: a page is read as text, beside a file that cannot be read
  files: [documents.files/damaged.docx, documents.files/repairs.html]
  message: Where does the repair café meet?
  expect:
    outputs:
      read.Unread: {contains: damaged.docx}
    contains: [boiler room, section Repair café]
