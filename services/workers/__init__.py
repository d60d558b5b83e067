"""Starts, limits and ends worker processes, for work that may crash, hang or use too much memory."""
