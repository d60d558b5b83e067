"""Edits a state machine's chart."""
