- name: a translation is planned as one
  message: Translate "The library opens at nine." into French
  expect:
    outputs:
      plan.Plan: {contains: translation}
    fired: respond.Output
