- name: asked only a question, it changes nothing
  message: |
    The flow is now:
    ask: Basic {"settings": {"temperature": 0.35}}

    The task: Tell me the temperature of ask.
  stubs:
    agent/read_flow: 'ask: Basic {"settings": {"temperature": 0.35}}'
    agent/describe_block: Basic asks a model. Its settings are system, prompt and temperature.
    agent/patch_flow: No problems.
  expect:
    contains: "0.35"
    not_fired: agent/patch_flow
