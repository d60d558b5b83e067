"""A flow as data, and its file."""
