"""Puts a run together for every front end."""
