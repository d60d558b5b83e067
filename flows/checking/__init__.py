"""Finds the problems of a flow without running it."""
