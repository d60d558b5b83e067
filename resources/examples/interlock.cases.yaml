- name: the door stays shut while the motor runs
  turns:
    - message: Start the motor.
      expect:
        contains: The motor is running
    - Open the door.
  expect:
    fired: interlock.MotorIsOn
    contains: Refused

- name: the motor stays off while the door is open
  variables: {open: true}
  message: Start the motor.
  expect:
    fired: interlock.DoorIsOpen
    not_fired: set_motor
