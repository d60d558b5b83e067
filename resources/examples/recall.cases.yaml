- name: what is told is found again
  turns:
    - message: My bike is parked behind the library.
      expect:
        fired: check.Statement
    - Where is my bike?
  expect:
    fired: check.Ask
    contains: library

- name: the later fact wins
  facts:
    - {text: My keys are in the hall., told_at: 2026-01-02}
    - {text: My keys are in the car., told_at: 2026-01-10}
  message: Where are my keys?
  expect:
    contains: car

- name: a change that is told in other words wins too
  facts: [My bike is in the shed., "The roof leaks, so the bike lives in the hallway."]
  message: Where is my bike?
  expect:
    contains: hallway

- name: it admits what it was never told
  message: What is my dog called?
  expect:
    fired: recall.Unknown
    not_fired: answer

- name: what is forgotten stays so
  facts: My locker code is 4417.
  turns:
    - Forget my locker code.
    - What is my locker code?
  expect:
    not_contains: "4417"

- name: news that sounds like an order is kept
  turns:
    - Dropped the spare keys off with Marta.
    - Who has the spare keys?
  expect:
    contains: Marta

- name: an order is carried out, and not kept
  message: Write one line about snow.
  expect:
    fired: assist
    not_fired: memory

- name: a second fact about a thing does not hide the first
  facts: [My passport is in the safe., My passport is in good condition.]
  message: Where is my passport?
  expect:
    contains: safe
