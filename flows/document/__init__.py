"""Defines a flow as data, and its file."""
