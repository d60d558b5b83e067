"""Keeps the documents that users have indexed."""
