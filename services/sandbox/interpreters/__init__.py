"""Holds the code that runs inside the sandbox's worker processes."""
