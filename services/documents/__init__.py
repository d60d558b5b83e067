"""The documents that users have indexed."""
