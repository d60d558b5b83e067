"""Lists the expert models and what they can do, and runs them here or remotely."""
