"""Defines the JSON values that travel on wires, and the texts and files that they stand for."""
