"""The editor of a state machine's chart."""
