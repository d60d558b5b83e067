"""The store of what users have told."""
