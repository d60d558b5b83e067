"""Keeps a table up to date by itself: as files come, or on a schedule."""
