"""Implements the server's side of the chat page."""
