"""What runs in the worker processes. It imports nothing else of ours, so that they start quickly."""
