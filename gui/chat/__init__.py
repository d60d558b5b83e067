"""The chat that starts runs."""
