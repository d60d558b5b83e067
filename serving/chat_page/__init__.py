"""The server's side of the chat page."""
