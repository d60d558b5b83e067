"""The palette, the problem list and the memory."""
