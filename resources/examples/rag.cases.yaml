- name: what is told is found again
  turns:
    - My bike is parked behind the library.
    - Where is my bike?
  expect:
    contains: library
