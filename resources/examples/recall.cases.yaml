- name: the later fact wins
  facts:
    - {text: My keys are in the hall., told_at: 2026-01-02}
    - {text: My sister Lena lives in Oslo., told_at: 2026-01-05}
    - {text: My keys are in the car., told_at: 2026-01-10}
  message: Where are my keys?
  expect:
    contains: car

- name: what is told is found again
  turns:
    - message: My bike is parked behind the library.
      expect:
        fired: check.Statement
    - Where is my bike?
  expect:
    fired: check.Ask
    contains: library

- name: a change that is told in other words wins too
  facts: [My bike is in the shed., "The roof leaks, so the bike lives in the hallway."]
  message: Where is my bike?
  expect:
    contains: hallway

- name: it admits what it was never told
  facts: My cat is called Tilly.
  message: What is my dog called?
  expect:
    regex: (?i)\bnot\b|n't
    not_contains: dog is called

- name: what is forgotten stays so
  facts: [My locker code is 4417., I swim on Fridays.]
  answers: yes
  turns:
    - message: Forget my locker code.
      expect:
        contains: forgotten 1 fact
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
    fired: answer
    not_fired: memory

- name: in Chinese
  turns:
    - 我的护照在书桌的抽屉里。
    - 我的护照在哪里
  expect:
    contains: 抽屉
