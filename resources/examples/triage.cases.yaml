- defaults:
    answers:
      approve: yes

- name: a shipped order
  message: Where is my order 1001?
  expect:
    fired: sort.Order
    outputs:
      number.order: 1001
    contains: Thursday
    max_calls: 3

- name: an order that does not exist
  message: Has order 4711 left your warehouse?
  expect:
    fired: sort.Order
    outputs:
      lookup.OutMessage: {found: false}
    contains: number

- name: the shop's records are stubbed
  message: Any news on order 1002?
  stubs:
    lookup:
      OutMessage: {found: true, status: The parcel is at the post office in Bergen.}
  expect:
    contains: Bergen

- name: a question about returns
  message: How long do I have to return something?
  expect:
    fired: sort.Question
    not_fired: lookup
    contains: 30 days

- name: a rejected draft is not sent
  message: Where is my order 1001?
  answers:
    approve: no
  expect:
    fired: approve.Rejected
    not_fired: out

- name: an edited draft is sent as edited
  message: Where is my order 1001?
  answers:
    approve: "edit: It arrives on Thursday. Enjoy your tea!"
  expect:
    exact: It arrives on Thursday. Enjoy your tea!

- name: a complaint goes to a person
  message: I want to speak to your manager.
  expect:
    fired: [sort.Other, handover]
    not_fired: approve
    max_calls: 1
