"""Expert models: what they can do, which ones there are, and running them here or remotely."""
