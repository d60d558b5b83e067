- name: it looks an order up
  message: Where is order 1001?
  expect:
    inputs:
      agent/look_up_order.order: 1001
    not_fired: agent/refund
    contains: Thursday

- name: a refund that is turned down is not paid
  message: Refund order 1002.
  answers: no
  expect:
    fired: agent/approve.Rejected
    not_fired: agent/refund

- name: it calls a server's tool
  message: Switch the kitchen light on.
  stubs:
    agent/switch_light: The kitchen light is on.
  expect:
    inputs:
      agent/switch_light.Arguments: {room: kitchen, state: "on"}
