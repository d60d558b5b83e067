"""Model settings, examples and shortcuts."""
