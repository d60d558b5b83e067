"""Runs a flow: queues, steps, scopes, effects and budgets."""
