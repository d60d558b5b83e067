"""Runs flows on datasets, evaluates them, and generates and improves their prompts."""
