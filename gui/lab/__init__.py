"""Shows the prompt lab, which edits a dataset, evaluates a flow on it, and generates and improves prompts."""
