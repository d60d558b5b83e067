"""Finds keys and passwords, and keeps them out of a flow that is shared."""
