- defaults:
    stubs:
      light: The light is switched.
      air: The air conditioner is set.

- name: a light
  message: Kitchen light on
  expect:
    inputs:
      light.Arguments: {room: kitchen, state: "on"}

- name: a temperature
  message: AC to 22 degrees
  expect:
    inputs:
      air.Arguments: {temperature: 22}

- name: a room that is not there is asked about
  turns:
    - message: Garage light on
      expect:
        fired: choose.Unclear
        not_fired: light
    - The kitchen.
  expect:
    inputs:
      light.Arguments: {room: kitchen}

- name: a device that fails is not reported as switched
  message: Kitchen light on
  stubs:
    light: {error: The hub does not answer.}
  expect:
    error: does not answer
