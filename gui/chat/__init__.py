"""Provides the chat, which starts runs."""
