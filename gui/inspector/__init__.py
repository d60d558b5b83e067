"""The selected block's settings and steps."""
