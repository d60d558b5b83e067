- defaults:
    stubs:
      agent/patch_flow: "~ block ask\n  ~ settings.temperature: 0.2 → 0.9\nNo problems."
      agent/describe_block: "Basic asks a model. Its settings are system, prompt and temperature."
      agent/find_blocks: "Basic: Asks a model."
      agent/read_flow: "ask (Basic): {\"temperature\": 0.2}"
      agent/run_flow: "Output: Hello."
      agent/read_run: "1  ask.Invoke -> Output"
      agent/add_case: Added the case.
      agent/run_cases: The flow has no cases.

- name: it changes a setting by an edit
  message: |
    The flow is now:
    ask (Basic): {"temperature": 0.2}

    The task: Raise the temperature of ask to 0.9.
  expect:
    inputs:
      agent/patch_flow.Arguments: {edits: [{set: ask, settings: {temperature: 0.9}}]}
