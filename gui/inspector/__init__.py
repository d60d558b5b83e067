"""Shows the selected block's settings and steps."""
