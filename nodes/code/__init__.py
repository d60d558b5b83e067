"""Reads the Python and JavaScript in a block's settings, without running it in the sandbox."""
